import numpy as np
from scipy.stats import moment

from engine.features.color_statistics import hsv, hsv_histogram, hsv_moments

IMAGE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), dtype=np.uint8)


def test_histogram_equals_numpys():
    expected, _ = np.histogramdd(hsv(IMAGE).reshape(-1, 3), (18, 4, 3), [(0, 256)] * 3)
    np.testing.assert_allclose(hsv_histogram(IMAGE, (18, 4, 3)), expected.ravel() / 1200)


def test_moments_of_a_region_equal_scipys():
    top_right = hsv(IMAGE)[:15, 20:].reshape(-1, 3) / 255
    expected = [top_right.mean(axis=0), top_right.std(axis=0), np.cbrt(moment(top_right, 3))]
    np.testing.assert_allclose(hsv_moments(IMAGE, grid=2)[1], np.transpose(expected))


def test_a_grid_finer_than_the_image_has_no_empty_region():
    assert np.isfinite(hsv_moments(IMAGE[:1, :2], grid=8)).all()
