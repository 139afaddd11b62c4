"""What is kept of each query's ranking: its top results, and the rank of every relevant image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from engine.arrays import Arrays, Floats, Integers, offsets_of
from engine.evaluation.trial import Trial
from engine.ranking.ranker import Ranker

TOP = 100
NO_IMAGE = -1  # pads the top results of a short ranking
NOT_RETRIEVED = np.iinfo(np.int32).max  # the rank of a relevant image that a run never returned


@dataclass(frozen=True, eq=False)
class Rankings:
    """One row for each query."""

    queries: Integers  # positions
    top: Integers  # queries × TOP positions, nearest first
    distances: Floats  # of the top results
    relevant_counts: Integers
    ranks: Integers  # from 1; each query's in turn, in the order of `Trial.relevant`

    @classmethod
    def concatenate(cls, blocks: Sequence["Rankings"]) -> Self:
        parts = [block.to_arrays() for block in blocks]
        return cls(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The inverse of `to_arrays`. Other arrays stored beside the rankings are passed over."""
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.queries)

    def results(self, row: int, count: int = TOP) -> Integers:
        """The positions that one query retrieved first."""
        top = self.top[row, :count]
        return top[top != NO_IMAGE]

    def ranks_of(self, row: int) -> Integers:
        start, stop = offsets_of(self.relevant_counts)[row : row + 2]
        return self.ranks[start:stop]


def rank_queries(ranker: Ranker, trial: Trial, queries: Integers) -> Rankings:
    """Rank one block of queries, given by position."""
    top = np.full((len(queries), TOP), NO_IMAGE, dtype=np.int32)
    top_distances = np.full(top.shape, np.inf, dtype=np.float32)
    places = np.arange(1, len(trial.gallery) + 1, dtype=np.int32)
    ranks = []
    for row, (columns, distances) in enumerate(full_rankings(ranker, trial, queries)):
        best = columns[:TOP]
        top[row, : len(best)] = trial.gallery[best]
        top_distances[row, : len(best)] = distances[best]
        rank_of = np.full(len(trial.gallery), NOT_RETRIEVED, dtype=np.int32)
        rank_of[columns] = places[: len(columns)]
        ranks.append(rank_of[trial.relevant(queries[row])])
    counts = np.array([len(found) for found in ranks])
    return Rankings(np.asarray(queries), top, top_distances, counts, np.concatenate(ranks))


def full_rankings(
    ranker: Ranker, trial: Trial, queries: Integers
) -> Iterator[tuple[Integers, Floats]]:
    """For each query of a block, the retrieved columns in order, and every column's distance."""
    for query, row in zip(queries, ranker.distances(queries), strict=True):
        distances = row.astype(np.result_type(row, np.float32))
        distances[trial.left_out(query)] = np.inf
        yield nearest_first(distances)[: np.count_nonzero(distances < np.inf)], distances


def nearest_first(distances: Floats) -> Integers:
    """A stable argsort, so that ties fall in order of position, which is of content hash."""
    if distances.dtype != np.float32:
        return np.argsort(distances, kind="stable")
    # NumPy sorts integers with SIMD, many times faster than a stable argsort. So sort keys that
    # hold the distance's bits, rearranged to order as the distances do, above the index.
    bits = (distances + np.float32(0)).view(np.int32)  # adding zero turns −0 into 0
    bits ^= (bits >> 31) & 0x7FFFFFFF
    keys = bits.astype(np.int64) << 32 | np.arange(len(distances))
    keys.sort()
    return keys & 0xFFFFFFFF
