import numpy as np

from engine.features.texture import gradient_cells, pattern_histograms, root_sift

GREY = np.random.default_rng(0).integers(0, 200, (20, 24), dtype=np.uint8)
IMAGE = np.dstack([GREY] * 3)


def test_gradient_cells_equal_a_count_by_pixel():
    down, across = np.gradient(GREY.astype(float))
    expected = np.zeros((5, 6, 8))
    for (y, x), strength in np.ndenumerate(np.hypot(down, across)):
        direction = np.arctan2(down[y, x], across[y, x]) / (np.pi / 4)
        gaps = np.abs((np.arange(8) - direction + 4) % 8 - 4)
        expected[y // 4, x // 4] += strength * np.maximum(1 - gaps, 0) / 16
    np.testing.assert_allclose(gradient_cells(IMAGE, 4), expected, atol=1e-4)


def test_patches_have_unit_length_whatever_the_contrast():
    cells = gradient_cells(IMAGE, 4)
    patches = root_sift(cells)
    assert patches.shape == (2 * 3, 128)
    np.testing.assert_allclose(np.linalg.norm(patches, axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(root_sift(3 * cells), patches, atol=1e-6)


def test_pattern_histograms_sum_to_one_for_each_radius():
    histograms = pattern_histograms(IMAGE, range(1, 4))
    assert histograms.shape == (3, 59)
    np.testing.assert_allclose(histograms.sum(axis=1), 1)
