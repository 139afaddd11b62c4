"""Grid colours and corners, restated so that equal steps look about equally large."""

import math

import numpy as np
from PIL import Image

from engine.arrays import Arrays, Floats

# How much each trait counts, beside a luma that runs from 0 to 1.
CHROMA = 1.2
CONTRAST = (2, 3, 3)
HEIGHT = 0.4
CORNER_COUNT = 0.1
ORIENTATION = 0.25
LEVEL = 0.2


def cell_traits(descriptor: Arrays) -> Floats:
    """Each cell's colour."""
    return _stretched(_luma_and_chroma(descriptor)[:, 1:].reshape(-1, 3))


def fragment_traits(descriptor: Arrays) -> Floats:
    """Each fragment's colour, contrast across and down, height in the image and corner count."""
    colours = _luma_and_chroma(descriptor)
    count, side = len(colours), math.isqrt(colours.shape[1] - 1)
    grid = math.isqrt(count)
    cells = colours[:, 1:].reshape(count, side, side, 3)
    steps = max(1, side * (side - 1))
    across, down = (np.abs(np.diff(cells, axis=axis)).sum(axis=(1, 2)) / steps for axis in (2, 1))
    corners = np.bincount(descriptor["corner_fragments"], minlength=count)
    return np.column_stack(
        [
            _stretched(colours[:, 0]),
            CONTRAST * np.sqrt(across),
            CONTRAST * np.sqrt(down),
            HEIGHT * np.repeat(np.linspace(0, 1, grid), grid),
            CORNER_COUNT * np.sqrt(corners),
        ]
    )


def corner_traits(descriptor: Arrays) -> Floats:
    """Each corner's CCH, with the orientation and scale that the CCH sets aside."""
    histograms, angles = descriptor["histograms"].astype(np.float32), descriptor["angles"]
    totals = np.maximum(np.abs(histograms).sum(axis=1, keepdims=True), 1)
    # These three are the same for a corner and its mirror image.
    facing = np.column_stack([np.sin(angles), np.cos(2 * angles), np.cos(4 * angles)])
    return np.column_stack(
        [signed_root(histograms / totals), ORIENTATION * facing, LEVEL * descriptor["levels"]]
    )


def signed_root(values: Floats) -> Floats:
    return np.copysign(np.sqrt(np.abs(values)), values)


def _luma_and_chroma(descriptor: Arrays) -> Floats:
    converted = np.asarray(Image.fromarray(descriptor["colours"]).convert("YCbCr"))
    return (converted - np.array([0, 128, 128], dtype=np.float32)) / 255


def _stretched(colours: Floats) -> Floats:
    """Most colours are near grey, so small differences in chroma are widened."""
    return np.hstack([colours[:, :1], CHROMA * signed_root(colours[:, 1:])])
