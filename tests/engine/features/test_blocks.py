import numpy as np
import pytest
from scipy.fft import dctn

from engine.features.blocks import block_features, grid_shape


def ycbcr_blocks(pixels):
    red, green, blue = np.moveaxis(pixels.astype(float), -1, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = np.stack([luma, 128 + (blue - luma) / 1.772, 128 + (red - luma) / 1.402])
    rows, columns = grid_shape(pixels)
    return [planes[:, 8 * r :, 8 * c :][:, :8, :8] for r in range(rows) for c in range(columns)]


def summary(c):
    bands = [c[:2, 2:4], c[2:4, :2], c[2:4, 2:4], c[:4, 4:], c[4:, :4], c[4:, 4:]]
    return [c[0, 1], c[1, 0], c[1, 1], *(band.std(ddof=1) for band in bands)]


def haar(block):
    if len(block) == 1:
        return block
    a, b, c, d = block[::2, ::2], block[::2, 1::2], block[1::2, ::2], block[1::2, 1::2]
    return np.block(
        [
            [haar((a + b + c + d) / 2), (a - b + c - d) / 2],
            [(a + b - c - d) / 2, (a - b - c + d) / 2],
        ]
    )


TEXTURES = {
    "dct-ct": lambda luma: summary(dctn(luma, norm="ortho")),
    "zigzag": lambda luma: dctn(luma, norm="ortho").ravel()[[1, 8, 16, 9, 2, 3, 10, 17, 24]],
    "wavelet": lambda luma: summary(haar(luma)),
}


@pytest.mark.parametrize("kind", TEXTURES)
def test_features_equal_a_block_by_block_version(cat_photo, kind):
    pixels = cat_photo[100:135, 90:141]  # with partial blocks at two edges
    expected = [[*b.mean(axis=(1, 2)), *TEXTURES[kind](b[0])] for b in ycbcr_blocks(pixels)]
    np.testing.assert_allclose(block_features(pixels, kind), expected, atol=2e-3)


def test_an_image_smaller_than_a_block_gives_one():
    features = block_features(np.full((1, 3, 3), 200, np.uint8))
    np.testing.assert_allclose(features, [[200, 128, 128] + [0] * 9], atol=1e-3)
