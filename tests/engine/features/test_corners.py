import numpy as np
from scipy.ndimage import correlate
from skimage import data

from engine.features.corners import find_corners, grey_pyramid, harris_strength


def test_strength_equals_the_formula_worked_by_scipy():
    grey = data.camera()[100:180, 200:320].astype(np.float64)
    dy, dx = np.gradient(grey)
    window = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    xx, yy, xy = (correlate(product, window) for product in (dx * dx, dy * dy, dx * dy))
    expected = xx * yy - xy**2 - 0.05 * (xx + yy) ** 2
    found = harris_strength(grey.astype(np.float32))
    np.testing.assert_allclose(found[3:-3, 3:-3], expected[3:-3, 3:-3], rtol=1e-4, atol=0.5)


def test_a_square_has_four_corners_at_every_level():
    pixels = np.zeros((256, 256, 3), dtype=np.uint8)
    pixels[64:192, 64:192] = 200
    corners = find_corners(grey_pyramid(pixels, least_side=64), count=100, margin=12)
    assert np.bincount(corners[:, 0]).tolist() == [4, 4, 4]
    for level, *place in corners:
        assert set(place) <= {64 >> level, (192 >> level) - 1}


def test_the_strongest_corners_are_kept():
    pixels = np.zeros((64, 128, 3), dtype=np.uint8)
    pixels[20:40, 20:40], pixels[20:40, 84:104] = 40, 250
    corners = find_corners(grey_pyramid(pixels, least_side=64), count=4, margin=12)
    assert sorted(corners[:, 2]) == [84, 84, 103, 103]


def test_an_edge_is_no_corner():
    pixels = np.zeros((64, 64, 3), dtype=np.uint8)
    pixels[:, 32:] = 255
    assert len(find_corners(grey_pyramid(pixels, least_side=25), count=10, margin=12)) == 0
