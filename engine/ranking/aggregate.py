"""The aggregate distance (AgD): each of a query's clusters is matched with its nearest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from engine.arrays import Floats, Integers
from engine.ranking.divergence import Divergence
from engine.table import Table

_TILE = 660  # clusters along a tile's side: long enough for BLAS, and still reduced in cache
_FAR = np.finfo(np.float32).max


def unweighted(nearest: Floats, weights: Floats) -> Floats:
    """The paper's rule: every cluster adds its distance."""
    return nearest


def weighted_log(nearest: Floats, weights: Floats) -> Floats:
    """Large clusters count more, and one with no good match cannot swamp the sum."""
    return weights * np.log1p(nearest)


class _Group(NamedTuple):
    """The clusters of some consecutive images."""

    images: slice
    vectors: Floats
    weights: Floats
    offsets: Integers


@dataclass(frozen=True)
class AggregateDistance:
    """Compares tables that hold `vectors` and `weights`, one of each for every cluster."""

    divergence: Divergence
    shares: Callable[[Floats, Floats], Floats] = unweighted

    def one_way(self, queries: Table, gallery: Table) -> Floats:
        distances = np.empty((len(queries), len(gallery)), np.float32)
        for asked, stored, tile in self._tiles(queries, gallery, upper_only=False):
            nearest = _column_minima(tile, stored.offsets)
            distances[asked.images, stored.images] = self._totals(nearest, asked)
        return distances

    def both_ways(self, first: Table, second: Table) -> tuple[Floats, Floats]:
        """First to second, and second to first, at the cost of one: a tile serves both."""
        same = first is second
        forward = np.empty((len(first), len(second)), np.float32)
        backward = forward if same else np.empty(forward.shape[::-1], np.float32)
        for a, b, tile in self._tiles(first, second, upper_only=same):
            backward[b.images, a.images] = self._totals(_row_minima(tile, a.offsets), b)
            forward[a.images, b.images] = self._totals(_column_minima(tile, b.offsets), a)
        return forward, backward

    def _tiles(
        self, first: Table, second: Table, upper_only: bool
    ) -> Iterator[tuple[_Group, _Group, Floats]]:
        """Cluster distances, with `second` down the rows. It may be huge, so it is not copied."""
        others = _groups(second)
        for number, group in enumerate(_groups(first)):
            columns = self.divergence.as_columns(group.vectors)
            for other in others[number if upper_only else 0 :]:
                yield group, other, self.divergence.pairs(other.vectors, columns)

    def _totals(self, nearest: Floats, queries: _Group) -> Floats:
        shares = self.shares(nearest, queries.weights)
        return np.add.reduceat(shares, queries.offsets[:-1], axis=1).T


def _groups(table: Table) -> list[_Group]:
    offsets = table.offsets["vectors"]
    firsts = np.unique(offsets[:-1] // _TILE, return_index=True)[1]
    return [
        _Group(
            slice(start, stop),
            table.columns["vectors"][offsets[start] : offsets[stop]],
            table.columns["weights"][offsets[start] : offsets[stop]],
            offsets[start : stop + 1] - offsets[start],
        )
        for start, stop in pairwise([*firsts, len(table)])
    ]


@njit(cache=True, nogil=True, fastmath=True)
def _column_minima(tile: Floats, offsets: Integers) -> Floats:
    """For each image down the rows, its least distance to each column, never rounded below 0."""
    minima = np.empty((len(offsets) - 1, tile.shape[1]), tile.dtype)
    for image in range(len(minima)):
        least = minima[image]
        least[:] = _FAR
        last = offsets[image + 1] - 1
        for row in range(offsets[image], last + 1, 4):
            # Four rows for each pass over `least`. Repeating the last one changes no minimum.
            a, b = tile[row], tile[min(row + 1, last)]
            c, d = tile[min(row + 2, last)], tile[min(row + 3, last)]
            for j in range(len(least)):
                least[j] = max(min(least[j], a[j], b[j], c[j], d[j]), np.float32(0))
    return minima


@njit(cache=True, nogil=True, fastmath=True)
def _row_minima(tile: Floats, offsets: Integers) -> Floats:
    """For each image along the columns, its least distance to each row."""
    minima = np.empty((len(offsets) - 1, len(tile)), tile.dtype)
    for row in range(len(tile)):
        for image in range(len(minima)):
            start, stop = np.uint64(offsets[image]), np.uint64(offsets[image + 1])
            least = tile[row, start]
            for column in range(start, stop):
                least = min(least, tile[row, column])
            minima[image, row] = max(least, np.float32(0))
    return minima
