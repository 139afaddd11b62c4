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


def test_lines_match_convolutions(piece):
    curvatures = []
    for down, across in CLOCKWISE[:4]:
        kernel = np.zeros((3, 3))
        kernel[1 + down, 1 + across], kernel[1, 1], kernel[1 - down, 1 - across] = 1, -2, 1
        curvature = ndimage.convolve(half_size(piece)[..., 0], kernel, mode="nearest")
        curvatures.append(curvature * (0.6 if down and across else 1))
    means = [by_cell(np.maximum(s * c, 0)).mean(axis=2) for s in (1, -1) for c in curvatures]
    expected = 1.5 * np.sqrt(np.dstack(means) / (sum(means)[..., None] + 2))
    texture = aspect_of(measure_cells(piece, 64), "texture")
    assert texture[..., 9:17] == pytest.approx(expected, abs=STEP)


def test_patterns_match_a_pixel_by_pixel_count(piece):
    luma = np.pad(np.asarray(Image.fromarray(piece).convert("L"), dtype=int), 1, mode="edge")
    counts = np.zeros((8, 8, 10))
    for y, x in np.ndindex(64, 64):
        bits = [luma[y + 1 + dy, x + 1 + dx] > luma[y + 1, x + 1] + 1 for dy, dx in CLOCKWISE]
        uniform = np.count_nonzero(bits != np.roll(bits, 1)) <= 2
        counts[y // 8, x // 8, sum(bits) if uniform else 9] += 1
    texture = aspect_of(measure_cells(piece, 64), "texture")
    assert texture[..., 18:28] == pytest.approx(np.sqrt(counts / 64), abs=STEP)


def test_an_outline_is_the_edges_of_the_cells_around(piece):
    cells = measure_cells(piece, 64)
    edges = aspect_of(cells, "texture")[..., :9]
    assert np.array_equal(aspect_of(cells, "outline")[3, 5], edges[2:5, 4:7].ravel())


def test_the_strongest_contrast_does_not_overflow():
    board = (np.indices((64, 64)).sum(axis=0) % 2 * 255).astype(np.uint8)
    texture = aspect_of(measure_cells(np.dstack([board] * 3), 64), "texture")
    assert texture[1:-1, 1:-1, -1] == pytest.approx(np.log1p(8 * 255) / 2 - 1, abs=STEP)
