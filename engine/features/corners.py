"""Harris corners, found at every level of an image pyramid."""

import numpy as np
from numba import njit
from PIL import Image

from engine.arrays import Floats, Integers, Pixels

HARRIS_K = np.float32(0.05)
# Compression noise in a plain area stays below this; a corner of five grey levels passes it.
LEAST_STRENGTH = 1.0
_REACH = 3  # of the gradient and the smoothing window together


def grey_pyramid(pixels: Pixels, least_side: int) -> list[Floats]:
    """The image's luma, halved again and again while both sides keep `least_side` pixels."""
    levels = []
    level = np.asarray(Image.fromarray(pixels).convert("L"), dtype=np.float32)
    while min(level.shape) >= least_side:
        levels.append(level)
        level = _halved(level)
    return levels


def find_corners(pyramid: list[Floats], count: int, margin: int) -> Integers:
    """The (level, row, column) of the strongest corners that lie `margin` pixels inside a level."""
    found = [np.empty((0, 4))]
    for number, level in enumerate(pyramid):
        strength = harris_strength(level)
        rows, columns = np.divmod(np.flatnonzero(_peaks(strength, margin)), level.shape[1])
        levels = np.full(len(rows), number)
        found.append(np.column_stack([levels, rows, columns, strength[rows, columns]]))
    corners = np.concatenate(found)
    return corners[np.argsort(-corners[:, 3], kind="stable")[:count], :3].astype(np.int64)


@njit(cache=True, nogil=True)
def harris_strength(grey: Floats) -> Floats:
    """det − k·trace² of the gradients' products under a 5×5 binomial window; 0 near the edge."""
    height, width = grey.shape
    strength = np.zeros((height, width), dtype=np.float32)
    # Only the last five rows of products are kept, so the work stays in the fastest cache.
    products = np.zeros((5, 3, width), dtype=np.float32)
    down = np.zeros((3, width), dtype=np.float32)
    for row in range(1, height - 1):
        above, here, below, latest = grey[row - 1], grey[row], grey[row + 1], products[row % 5]
        for x in range(width - 2):
            dx = (here[x + 2] - here[x]) * np.float32(0.5)
            dy = (below[x + 1] - above[x + 1]) * np.float32(0.5)
            latest[0, x], latest[1, x], latest[2, x] = dx * dx, dy * dy, dx * dy
        if row < 5:
            continue
        for term in range(3):
            a, b = products[(row - 4) % 5, term], products[(row - 3) % 5, term]
            c, d = products[(row - 2) % 5, term], products[(row - 1) % 5, term]
            e, smoothed = latest[term], down[term]
            for x in range(width - 2):
                smoothed[x] = _binomial(a[x], b[x], c[x], d[x], e[x])
        inside = strength[row - 2, _REACH:]
        for x in range(width - 2 * _REACH):
            xx, yy, xy = _across(down, 0, x), _across(down, 1, x), _across(down, 2, x)
            inside[x] = xx * yy - xy * xy - HARRIS_K * (xx + yy) * (xx + yy)
    return strength


@njit(inline="always")
def _across(rows: Floats, row: int, x: int) -> np.float32:
    return _binomial(
        rows[row, x], rows[row, x + 1], rows[row, x + 2], rows[row, x + 3], rows[row, x + 4]
    )


@njit(inline="always")
def _binomial(a: float, b: float, c: float, d: float, e: float) -> np.float32:
    return ((a + e) + np.float32(4) * (b + d) + np.float32(6) * c) * np.float32(1 / 16)


@njit(cache=True, nogil=True)
def _peaks(strength: Floats, margin: int) -> np.ndarray:
    """Where the strength tops its eight neighbours. Of equals, the first in row order counts."""
    height, width = strength.shape
    peaks = np.zeros((height, width), dtype=np.bool_)
    for row in range(margin, height - margin):
        above, below = strength[row - 1, margin - 1 :], strength[row + 1, margin - 1 :]
        here, found = strength[row, margin - 1 :], peaks[row, margin:]
        for x in range(width - 2 * margin):
            before = max(above[x], above[x + 1], above[x + 2], here[x], np.float32(LEAST_STRENGTH))
            after = max(here[x + 2], below[x], below[x + 1], below[x + 2])
            found[x] = (here[x + 1] > before) & (here[x + 1] >= after)
    return peaks


def _halved(level: Floats) -> Floats:
    even = level[: level.shape[0] // 2 * 2, : level.shape[1] // 2 * 2]
    rows = even[::2] + even[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / np.float32(4)
