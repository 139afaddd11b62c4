import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.util import view_as_blocks

from engine.features.cells import CHANNELS, aspect_of, grid_for, mean_luma, measure_cells

STEP = 1 / 40
CLOCKWISE = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


@pytest.fixture(scope="module")
def piece(cat_photo):
    """Exactly 8 × 8 cells, so that it is not resized."""
    return np.ascontiguousarray(cat_photo[90:154, 140:204])


def by_cell(plane):
    return view_as_blocks(plane, (len(plane) // 8,) * 2).reshape(8, 8, -1)


def half_size(piece):
    return np.asarray(Image.fromarray(piece).reduce(2).convert("YCbCr"), dtype=float)


@pytest.mark.parametrize(
    ("size", "grid"),
    [((256, 384), (32, 48)), ((3000, 2000), (48, 32)), ((1, 1), (39, 39)), ((1, 900), (4, 384))],
)
def test_every_image_gets_about_as_many_cells(size, grid):
    assert grid_for(*size, 1536) == grid
    assert measure_cells(np.zeros((*size, 3), np.uint8), 1536).shape == (*grid, CHANNELS)


def test_colour_matches_plain_statistics(piece):
    luma, blue, red = (by_cell(plane) for plane in np.moveaxis(half_size(piece), 2, 0))
    cells = measure_cells(piece, 64)
    colour = aspect_of(cells, "colour")
    chroma = (red.mean(axis=2) - 128) / (luma.mean(axis=2) + 20)
    covariance = (luma * blue).mean(axis=2) - luma.mean(axis=2) * blue.mean(axis=2)
    correlation = covariance / ((luma.std(axis=2) + 2) * (blue.std(axis=2) + 0.5))
    assert mean_luma(cells) == pytest.approx(luma.mean(axis=2), abs=100 * STEP)
    assert colour[..., 2] == pytest.approx(2 * np.sign(chroma) * abs(chroma) ** 0.5, abs=STEP)
    assert colour[..., 4] == pytest.approx(np.log1p(blue.std(axis=2)) / 2 - 1, abs=STEP)
    assert colour[..., 6] == pytest.approx(0.4 * correlation, abs=STEP)


def test_contrast_matches_convolutions_at_both_sizes(piece):
    def strength(luma, kernel):
        both = sum(abs(ndimage.convolve1d(luma, kernel, axis, mode="nearest")) for axis in (0, 1))
        return np.log1p(by_cell(both).mean(axis=2)) / 2 - 1

    lumas = half_size(piece)[..., 0], np.asarray(Image.fromarray(piece).convert("L"), dtype=float)
    expected = [strength(luma, kernel) for luma in lumas for kernel in ([1, 0, -1], [2, -4, 2])]
    texture = aspect_of(measure_cells(piece, 64), "texture")
    assert texture[..., 8:12] == pytest.approx(np.dstack(expected), abs=STEP)


def test_a_ramps_edges_all_point_one_way():
    ramp = np.tile(np.arange(0, 256, 4, dtype=np.uint8)[:, None], (64, 1, 3))
    directions = aspect_of(measure_cells(ramp, 64), "texture")[..., :8]
    assert directions[..., 0] == pytest.approx(1.5 * np.sqrt(8 / 8.5), abs=STEP)
    assert not directions[..., 1:].any()


def test_patterns_match_a_pixel_by_pixel_count(piece):
    luma = np.pad(np.asarray(Image.fromarray(piece).convert("L"), dtype=int), 1, mode="edge")
    counts = np.zeros((8, 8, 10))
    for y, x in np.ndindex(64, 64):
        bits = [luma[y + 1 + dy, x + 1 + dx] > luma[y + 1, x + 1] + 1 for dy, dx in CLOCKWISE]
        uniform = np.count_nonzero(bits != np.roll(bits, 1)) <= 2
        counts[y // 8, x // 8, sum(bits) if uniform else 9] += 1
    texture = aspect_of(measure_cells(piece, 64), "texture")
    assert texture[..., 12:] == pytest.approx(np.sqrt(counts / 64), abs=STEP)


def test_an_outline_is_the_edges_of_the_cells_around(piece):
    cells = measure_cells(piece, 64)
    edges = aspect_of(cells, "texture")[..., :9]
    assert np.array_equal(aspect_of(cells, "outline")[3, 5], edges[2:5, 4:7].ravel())


def test_the_strongest_contrast_does_not_overflow():
    board = (np.indices((64, 64)).sum(axis=0) % 2 * 255).astype(np.uint8)
    texture = aspect_of(measure_cells(np.dstack([board] * 3), 64), "texture")
    assert texture[1:-1, 1:-1, 11] == pytest.approx(np.log1p(8 * 255) / 2 - 1, abs=STEP)
