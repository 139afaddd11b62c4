"""Names for the arrays that the engine passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]  # height × width × 3, sRGB
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Arrays: TypeAlias = dict[str, NDArray[Any]]


def offsets_of(lengths: Any) -> Integers:
    """Where each of several consecutive runs starts, then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
