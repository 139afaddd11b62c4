"""Find copies of an image: exact ones by their pixels, resized or recompressed ones by look."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from PIL import Image

from engine.arrays import Integers

SIDE = 32
MOST_DIFFERING_BITS = 6
MOST_COLOUR_CHANGE = 12
BLOCK = 1024

_FINGERPRINT = np.dtype([("shape", ">u8"), ("colour", np.uint8, 12)])
_LOW_FREQUENCIES = np.cos(np.pi / SIDE * np.outer(np.arange(1, 9), np.arange(SIDE) + 0.5))


def fingerprint(image: Image.Image) -> str:
    """A 64-bit DCT hash of the greys, then the mean colour of each quarter, in hexadecimal."""
    factor = max(1, min(image.size) // (2 * SIDE))
    small = image.reduce(factor).resize((SIDE, SIDE), Image.Resampling.BOX)
    spectrum = _LOW_FREQUENCIES @ np.asarray(small.convert("L")) @ _LOW_FREQUENCIES.T
    # The margin keeps rounding noise from setting the bits of flat and symmetric images.
    shape = np.packbits(spectrum > np.sort(spectrum, axis=None)[31] + 1)
    return (shape.tobytes() + small.reduce(SIDE // 2).tobytes()).hex()


def look_alikes(fingerprints: Sequence[str]) -> list[list[int]]:
    """Groups of two or more positions whose images look the same. Exact copies always do."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not fingerprints:
        return []
    distinct, images = np.unique(fingerprints, return_inverse=True)
    prints = np.frombuffer(bytes.fromhex("".join(distinct)), _FINGERPRINT)
    shapes, colours = prints["shape"].astype(np.uint64), prints["colour"].astype(np.int16)
    links: list[Integers] = [np.empty((2, 0), np.int64)]
    for pairs in _pairs_of_like_shape(shapes):
        change = np.abs(colours[pairs[0]] - colours[pairs[1]]).max(axis=1)
        links.append(pairs[:, change <= MOST_COLOUR_CHANGE])
    first, second = np.hstack(links)
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(distinct),) * 2)
    components = connected_components(graph, directed=False)[1]
    return [group.tolist() for group in _repeated(components[images])]


def _pairs_of_like_shape(shapes: Integers) -> Iterator[Integers]:
    """Hashes that differ in at most n bits agree wholly in one of n + 1 bands."""
    edges = np.linspace(0, 64, MOST_DIFFERING_BITS + 2, dtype=int).tolist()
    for low, high in pairwise(edges):
        for bucket in _repeated((shapes >> low) & ((1 << high - low) - 1)):
            for start in range(0, len(bucket), BLOCK):
                rows, columns = bucket[start : start + BLOCK], bucket[start:]
                differing = np.bitwise_count(shapes[rows, None] ^ shapes[columns])
                row, column = np.nonzero(differing <= MOST_DIFFERING_BITS)
                yield np.stack([rows[row], columns[column]])[:, row < column]


def _repeated(keys: Integers) -> Iterator[Integers]:
    """The positions of each key that occurs more than once, ascending."""
    order = np.argsort(keys, kind="stable")
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        yield order[start : start + count]
