"""The aggregate distance, taken apart: by cluster, and between centre and shape."""

import numpy as np

from engine.arrays import Floats
from engine.methods.explanation import ClusterMap, ClusterMatching, Explanation
from engine.ranking.aggregate import AggregateDistance
from engine.ranking.divergence import DIVERGENCES, kl_vectors
from engine.table import Table


def explain_clusters(
    aggregate: AggregateDistance,
    indexed: Table,
    maps: list[ClusterMap],
    covariances: list[Floats] | None,
) -> Explanation:
    """Each argument holds the query, then the match. Give covariances where KL compares them."""
    query, match = indexed
    divergence = aggregate.divergence
    gaps = divergence.pairs(match["vectors"], divergence.as_columns(query["vectors"]))
    partners, nearest = gaps.argmin(axis=0), np.maximum(gaps.min(axis=0), 0)
    shares = aggregate.shares(nearest, query["weights"]).astype(np.float64)

    of_shape = np.zeros(len(shares))
    if covariances:
        shape_gaps = _kl_of_shapes(*covariances)[partners, np.arange(len(partners))]
        np.divide(shape_gaps, nearest, out=of_shape, where=nearest > 0)
    shape = shares * of_shape.clip(0, 1)
    centre = shares - shape
    totals = {"Centres": centre.sum()} | ({"Shapes": shape.sum()} if covariances else {})
    return Explanation(totals, clusters=ClusterMatching(maps[0], maps[1], partners, centre, shape))


def _kl_of_shapes(query: Floats, match: Floats) -> Floats:
    """KL is a term of the centres plus one of the shapes. Equal centres leave only the second."""
    kl = DIVERGENCES["kl"]
    asked, stored = (kl_vectors(np.zeros(shapes.shape[:2]), shapes) for shapes in (query, match))
    return kl.pairs(stored, kl.as_columns(asked))
