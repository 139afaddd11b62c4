"""One ranking from several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from engine.arrays import Floats, Integers
from engine.ranking.ranker import Ranker

FusionRule: TypeAlias = Literal["reciprocal-rank", "score-sum"]

RULE_TITLES: dict[FusionRule, str] = {
    "reciprocal-rank": "Reciprocal rank",
    "score-sum": "Normalised score sum",
}
RANK_OFFSET = 60  # the usual k of reciprocal rank fusion


@dataclass(frozen=True)
class FusedRanker:
    """Each part scores the images that it retrieves from 0 to 1. The distance is 1 − the mean.

    `left_out` gives a query's own columns, which must take no rank and set no scale.
    """

    parts: Sequence[Ranker]
    rule: FusionRule
    left_out: Callable[[int], Integers]

    def distances(self, queries: Integers) -> Floats:
        total, retrieved = np.zeros(1), np.zeros(1, bool)
        for part in self.parts:
            distances = np.array(part.distances(queries), dtype=np.float64)
            for row, query in zip(distances, queries, strict=True):
                row[self.left_out(query)] = np.inf
            found = np.isfinite(distances)
            total = total + np.where(found, _SCORES[self.rule](distances, found), 0)
            retrieved = retrieved | found
        return np.where(retrieved, 1 - total / len(self.parts), np.inf)


def _reciprocal_ranks(distances: Floats, found: np.ndarray) -> Floats:
    scores = np.empty_like(distances)
    by_rank = (RANK_OFFSET + 1) / (RANK_OFFSET + 1 + np.arange(distances.shape[1]))
    np.put_along_axis(scores, np.argsort(distances, axis=1, kind="stable"), by_rank, axis=1)
    return scores


def _min_max_scores(distances: Floats, found: np.ndarray) -> Floats:
    nearest = distances.min(axis=1, keepdims=True)
    nearest[np.isinf(nearest)] = 0
    beyond_nearest = np.where(found, distances - nearest, 0)
    span = beyond_nearest.max(axis=1, keepdims=True)
    return 1 - beyond_nearest / np.where(span > 0, span, 1)


_SCORES = {"reciprocal-rank": _reciprocal_ranks, "score-sum": _min_max_scores}
