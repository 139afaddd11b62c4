"""Gaussian clusters shared by a collection, and how one image's clusters depart from them.

The departures are a Fisher vector. Covariances are diagonal, which with dozens of features and many
thousand points is far cheaper than the full moments that `em.py` works with.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from engine.arrays import Arrays, Floats
from engine.clustering.kmeans import kmeans

_MOST_AXES = 32
_LEAST_VARIANCE = 1e-6  # of an axis that is kept; a grey collection has none in colour
_RIDGE = 0.05  # the share of each axis's variance that is added to every cluster's
_EM_STEPS = 5
_NEGLIGIBLE = -30  # lower log-odds would give subnormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A mixture with diagonal covariances. Points are columns, so that loops run along them."""

    weights: Floats  # K × 1
    means: Floats  # K × dimension
    variances: Floats

    @classmethod
    def fit(cls, points: Floats, count: int, seed: int) -> Self:
        """At most `count` clusters: fewer if there are fewer distinct points."""
        centres = kmeans(points.T, count, seed, iterations=1)
        ridge = _RIDGE * points.var(axis=1) + _LEAST_VARIANCE
        spread = np.full_like(centres, points.var(axis=1).mean() / 2) + ridge
        mixture = cls(np.full_like(centres[:, :1], 1 / len(centres)), centres, spread)
        terms = _terms(points)
        for _ in range(_EM_STEPS):
            weights, sums, squares = mixture.moments(terms)
            means = sums / weights
            mixture = cls(weights, means, np.maximum(squares / weights - means**2, 0) + ridge)
        return mixture

    @cached_property
    def _coefficients(self) -> Floats:
        """Their product with a point's terms is its weighted log-density, up to a constant."""
        sizes = (self.means**2 / self.variances + np.log(self.variances)).sum(axis=1, keepdims=True)
        constants = np.log(self.weights) - sizes / 2
        return np.hstack([constants, self.means / self.variances, -0.5 / self.variances])

    def odds(self, terms: Floats) -> Floats:
        """Each cluster's claim on each point, beside the strongest claim."""
        scores = self._coefficients @ terms
        scores -= scores.max(axis=0)
        return np.exp(np.maximum(scores, _NEGLIGIBLE, out=scores), out=scores)

    def moments(self, terms: Floats) -> list[Floats]:
        """The means of 1, x and x², each point counting by the cluster's claim on it."""
        odds = self.odds(terms)
        sums = odds @ (terms / odds.sum(axis=0)).T / terms.shape[1]
        return np.split(sums, [1, 1 + self.means.shape[1]], axis=1)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Clusters in the space of some features' principal axes, followed by their places."""

    centre: Floats
    axes: Floats  # axes × features
    clusters: Gaussians

    @classmethod
    def fit(cls, features: Floats, places: Floats, count: int, seed: int) -> Self:
        """`features` and `places` have a row for each point."""
        centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = features - centre
        variances, axes = np.linalg.eigh(centred.T @ centred / len(features))
        kept = np.flatnonzero(variances > _LEAST_VARIANCE)[-_MOST_AXES:]
        # One scale for all: whitening each axis lets the noisy ones decide.
        axes = axes[:, kept].T * (len(kept) / (float(variances[kept].sum()) or 1)) ** 0.5
        points = np.vstack([axes @ centred.T, places.T])
        return cls(centre, axes, Gaussians.fit(points, count, seed))

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        clusters = Gaussians(*(arrays[f"{prefix}.{field.name}"] for field in fields(Gaussians)))
        return cls(arrays[f"{prefix}.centre"], arrays[f"{prefix}.axes"], clusters)

    def to_arrays(self, prefix: str) -> Arrays:
        named = {field.name: getattr(self.clusters, field.name) for field in fields(Gaussians)}
        named |= {"centre": self.centre, "axes": self.axes}
        return {f"{prefix}.{name}": array for name, array in named.items()}

    def claims(self, features: Floats, places: Floats) -> Floats:
        """The probability of each cluster, for each point: clusters × points."""
        odds = self.clusters.odds(self._terms(features, places))
        return odds / odds.sum(axis=0)

    def departures(self, features: Floats, places: Floats) -> Floats:
        """How the points shift each cluster's centre, then change its shape: K × 2 × dimension."""
        means, variances = self.clusters.means, self.clusters.variances
        weights, sums, squares = self.clusters.moments(self._terms(features, places))
        shifts = (sums - weights * means) / np.sqrt(variances)
        stretches = (squares - (2 * sums - weights * means) * means) / variances - weights
        both = np.stack([shifts, stretches / 2**0.5], axis=1)
        return both / np.sqrt(self.clusters.weights)[..., None]

    def _terms(self, features: Floats, places: Floats) -> Floats:
        return _terms(np.vstack([self.axes @ (features - self.centre).T, places.T]))


def _terms(points: Floats) -> Floats:
    return np.vstack([np.ones_like(points[0]), points, points**2])
