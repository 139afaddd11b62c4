"""Distances between images that are each described by one vector."""

from typing import Literal, TypeAlias

import numpy as np

from engine.arrays import Floats

VectorDistance: TypeAlias = Literal["cosine", "euclidean", "manhattan"]


def unit_rows(vectors: Floats) -> Floats:
    """Rows scaled to length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def prepared(vectors: Floats, distance: VectorDistance) -> Floats:
    """Vectors in the form that `vector_distances` reads."""
    return unit_rows(vectors) if distance == "cosine" else vectors


def vector_distances(queries: Floats, gallery: Floats, distance: VectorDistance) -> Floats:
    return _DISTANCES[distance](queries, gallery)


def _cosine(queries: Floats, gallery: Floats) -> Floats:
    return np.maximum(1 - queries @ gallery.T, 0)


def _euclidean(queries: Floats, gallery: Floats) -> Floats:
    # The expansion cancels badly in float32 when vectors lie far from the origin.
    queries, gallery = queries.astype(np.float64), gallery.astype(np.float64, copy=False)
    squares = np.einsum("ij,ij->i", queries, queries)[:, None] - 2 * queries @ gallery.T
    squares += np.einsum("ij,ij->i", gallery, gallery)
    return np.sqrt(np.maximum(squares, 0))


def _manhattan(queries: Floats, gallery: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return cdist(queries, gallery, "cityblock")


_DISTANCES = {"cosine": _cosine, "euclidean": _euclidean, "manhattan": _manhattan}
