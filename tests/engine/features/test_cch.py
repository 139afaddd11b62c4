import cmath
import math
from collections import defaultdict

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage import data

from engine.features.cch import contrast_histograms, describe_corners


@pytest.fixture(scope="module")
def photo():
    return data.astronaut()[:256, 64:448] // 2


def naive_cch(grey, row, column):
    contrasts = {
        complex(x, y): float(grey[row + y, column + x]) - float(grey[row, column])
        for y in range(-12, 13)
        for x in range(-12, 13)
        if 0 < math.hypot(x, y) <= 12
    }
    facing = cmath.phase(sum(offset * contrast for offset, contrast in contrasts.items()))
    regions = defaultdict(list)
    for offset, contrast in contrasts.items():
        ring = max(0, math.ceil(math.log2(abs(offset) / 1.5)))
        sector = round(math.degrees(cmath.phase(offset) - facing) / 45) % 8
        regions[ring, sector, contrast < 0].append(contrast)
    means = [np.mean(regions[key] or 0) for key in np.ndindex(4, 8, 2)]
    return np.array(means) / np.linalg.norm(means)


def test_histograms_equal_a_naive_version(photo):
    grey = photo[:, :, 1].astype(np.float32)
    random = np.random.default_rng(0)
    rows, columns = random.integers(12, 244, 40), random.integers(12, 372, 40)
    expected = [naive_cch(grey, *point) for point in zip(rows, columns, strict=True)]
    np.testing.assert_allclose(contrast_histograms(grey, rows, columns)[0], expected, atol=1e-6)


def test_a_brightness_shift_changes_nothing(photo):
    dark, bright = describe_corners(photo, 200), describe_corners(photo + 90, 200)
    assert dark.histograms.shape == (200, 64)
    assert np.array_equal(dark.places, bright.places)
    assert np.array_equal(dark.histograms, bright.histograms)


def test_corners_match_across_a_quarter_turn(photo):
    upright, turned = describe_corners(photo, 200), describe_corners(np.rot90(photo), 200)
    partners = cdist(upright.histograms, turned.histograms).argmin(axis=1)
    x, y = upright.places.T
    assert set(upright.levels) >= {0, 1, 2}
    np.testing.assert_allclose(turned.places[partners], np.column_stack([y, 1 - x]), atol=1e-6)
    np.testing.assert_allclose(turned.histograms[partners], upright.histograms, atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (24, 400), (100, 100)])
def test_flat_and_tiny_images_have_no_corners(shape):
    corners = describe_corners(np.full((*shape, 3), 7, dtype=np.uint8), 200)
    assert corners.histograms.shape == (0, 64)
    assert corners.places.shape == (0, 2)
