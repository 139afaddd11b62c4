"""Percentile bootstrap intervals for means over queries."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats

CONFIDENCE = 0.95
RESAMPLES = 2000
_DRAWS_AT_ONCE = 1 << 18


def intervals(scores: Floats) -> Floats:
    """The interval of each mean along the last axis, which is replaced by (low, high).

    The draws are seeded, so the same scores always give the same interval.
    """
    count = scores.shape[-1]
    rows = scores.reshape(-1, count)
    generator = np.random.default_rng(0)
    means = []
    for size in batches(RESAMPLES, count):
        draws = generator.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=size * count).reshape(size, count)
        means.append(rows @ times_drawn.T / count)
    tail = (1 - CONFIDENCE) / 2
    bounds = np.quantile(np.hstack(means), [tail, 1 - tail], axis=1)
    return bounds.T.reshape(*scores.shape[:-1], 2)


def batches(resamples: int, queries: int) -> Iterator[int]:
    """Sizes that add up to `resamples`, and keep each batch's draws in cache."""
    step = max(1, _DRAWS_AT_ONCE // queries)
    return (min(step, resamples - done) for done in range(0, resamples, step))
