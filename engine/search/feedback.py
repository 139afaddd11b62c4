"""Relevance feedback from rankings alone, so that it serves every method."""

import numpy as np

from engine.arrays import Floats

DEPTH = 2000  # feedback reorders this many of the best results
MOST_MARKS = 100
_RANK_OFFSET = 20
_BAD_WEIGHT = 0.6  # bad results have less in common with each other than good ones have


def refined(from_good: Floats, from_bad: Floats) -> Floats:
    """Distances between 0 and 1: small for images that the good examples rank above the bad.

    Each row has one example's distances to the images. The query is the first good example.
    """
    good = _closeness(from_good)
    bad = _closeness(from_bad) ** _BAD_WEIGHT if len(from_bad) else 1
    return bad / (good + bad)


def _closeness(distances: Floats) -> Floats:
    """The mean reciprocal rank. Distances themselves differ in scale from example to example."""
    ranks = np.argsort(np.argsort(distances, axis=1, kind="stable"), axis=1)
    return np.mean(_RANK_OFFSET / (_RANK_OFFSET + ranks), axis=0)
