"""Where EM starts from."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from engine.arrays import Floats
from engine.clustering.em import EM
from engine.clustering.kmeans import kmeans, nearest_centres
from engine.clustering.mixture import Mixture


def bouman_start(em: EM, count: int, seed: int = 0) -> Mixture:
    """Means at evenly spaced points. Nothing is random."""
    return _broad(em, em.points[np.arange(count) * (em.point_count - 1) // max(count - 1, 1)])


def random_start(em: EM, count: int, seed: int) -> Mixture:
    return _broad(em, np.random.default_rng(seed).choice(em.points, count, replace=False))


def kmeans_start(em: EM, count: int, seed: int) -> Mixture:
    """The clusters that k-means finds, each with its own size and shape."""
    clusters = nearest_centres(em.points, kmeans(em.points, count, seed))
    members = [clusters == cluster for cluster in np.unique(clusters)]
    return Mixture(
        np.mean(members, axis=1),
        np.stack([em.points[chosen].mean(axis=0) for chosen in members]),
        np.stack([em.covariance(chosen) for chosen in members]),
    )


def _broad(em: EM, means: Floats) -> Mixture:
    """Equal components, each as wide as all the points."""
    count = len(means)
    return Mixture(np.full(count, 1 / count), means, np.tile(em.covariance(), (count, 1, 1)))


StartName: TypeAlias = Literal["bouman", "random", "k-means"]

STARTS: dict[StartName, Callable[[EM, int, int], Mixture]] = {
    "bouman": bouman_start,
    "random": random_start,
    "k-means": kmeans_start,
}
