"""Grid colour: an image as F×F fragments, each of S×S cells."""

import numpy as np
from PIL import Image

from engine.arrays import Floats, Integers, Pixels


def grid_colours(pixels: Pixels, grid: int, cells: int) -> Pixels:
    """For each fragment in row order, its mean RGB and then its cells': F² × (1 + S²) × 3.

    An image with fewer pixels than cells lends each pixel to several.
    """
    side = grid * cells
    means = np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BOX))
    by_fragment = means.reshape(grid, cells, grid, cells, 3).swapaxes(1, 2).reshape(grid**2, -1, 3)
    whole = np.rint(by_fragment.mean(axis=1, keepdims=True)).astype(np.uint8)
    return np.concatenate([whole, by_fragment], axis=1)


def fragments_at(places: Floats, grid: int) -> Integers:
    """The fragment under each (x, y), given as fractions of the image's width and height."""
    columns, rows = (places * grid).astype(np.int64).T
    return rows * grid + columns
