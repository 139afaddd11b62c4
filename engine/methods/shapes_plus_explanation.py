"""The distance of `shapes-plus`, taken apart: by aspect, by region, and between centre and shape.

The maps show the clusters of the first aspect, colour. Every cluster of every aspect passes its
share to the mapped clusters that cover the same cells, so the map accounts for the whole distance.
"""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Arrays, Floats, Integers, offsets_of
from engine.features.cells import Cells, mean_luma
from engine.methods.explanation import ClusterMap, ClusterMatching, Explanation, Pair
from engine.methods.shapes_plus_encoder import Encoder


def explain_shared_clusters(
    encoder: Encoder, pair: Pair, images: Sequence[Cells], distance: float
) -> Explanation:
    """`images` holds the query's cells, then the match's."""
    shares = _cluster_shares(encoder, pair.model, images, distance)
    claims = [np.hstack(both) for both in zip(*map(encoder.claims, images), strict=True)]
    shown, labels = np.unique(claims[0].argmax(axis=0), return_inverse=True)
    of_cells = sum(
        (claim / claim.sum(axis=1, keepdims=True)).T @ share
        for claim, share in zip(claims, shares, strict=True)
    )
    centre, shape = np.transpose(of_cells) @ np.eye(len(shown))[labels]

    all_lumas = np.concatenate([mean_luma(cells) for cells in images], axis=None)
    lumas = np.bincount(labels, all_lumas) / np.bincount(labels)
    query, match = (
        _map(own.reshape(cells.shape[:2]), lumas)
        for own, cells in zip(np.split(labels, [images[0][..., 0].size]), images, strict=True)
    )
    aspects = zip(encoder.vocabularies, shares, strict=True)
    return Explanation(
        {aspect.capitalize(): float(share.sum()) for aspect, share in aspects},
        clusters=ClusterMatching(query, match, np.arange(len(shown)), centre, shape, shared=True),
    )


def _cluster_shares(
    encoder: Encoder, model: Arrays, images: Sequence[Cells], distance: float
) -> list[Floats]:
    """For each aspect, clusters × (centre, shape).

    The short vectors' difference is a sum with a term for each entry of the long ones. A part's
    push is its terms' component along that difference. The few parts that pull the images
    together get no share, and the others divide the distance in proportion.
    """
    projection = model["projection"]
    query, match = encoder.vectors(images) - model["mean"]
    gap = query / np.linalg.norm(query @ projection) - match / np.linalg.norm(match @ projection)
    entries = gap * (projection @ (gap @ projection))

    layout = encoder.parts(images[0])
    runs = np.split(entries.astype(np.float64), offsets_of([part.size for part in layout])[1:-1])
    pushes = [
        np.maximum(run.reshape(part.shape).sum(axis=2), 0)
        for run, part in zip(runs, layout, strict=True)
    ]
    total = sum(push.sum() for push in pushes)
    return [push * (distance / (total or 1)) for push in pushes]


def _map(labels: Integers, lumas: Floats) -> ClusterMap:
    weights = np.bincount(labels.ravel(), minlength=len(lumas)) / labels.size
    rows, columns = labels.shape
    return ClusterMap(labels, (columns, rows), weights, lumas, np.empty((0, 2)))
