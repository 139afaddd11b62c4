"""Expectation-maximisation for Gaussian mixtures, after Bouman's *Cluster* program."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engine.arrays import Floats, Integers
from engine.clustering.gaussians import (
    expand,
    from_moments,
    gaussians_last,
    kernel,
    natural_parameters,
    term_count,
)
from engine.clustering.mixture import Mixture

MOST_ITERATIONS = 500

_TILE = 256  # points worked at once: their scores stay in cache between the steps
_LANES = 16  # rows of terms are padded to whole vector registers
_NEGLIGIBLE = np.float32(-12)  # a responsibility under e⁻¹² of the point's largest counts as none
_SMALLEST_RIDGE = 1e-4  # a flat image has no variance to take a share of
_SMALLEST_FLOAT32_RIDGE = 0.05  # below this, rounding can outweigh the ridge

# The inner loops see only finite numbers, and need this promise to vectorise `max`.
_finite_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath=True)


class Fit(NamedTuple):
    mixture: Mixture
    log_likelihood: float  # of all the points, under that mixture


class EM:
    """Fits mixtures to one set of points, which it prepares once."""

    def __init__(self, points: Floats, least_ridge: float, diagonal: bool = False) -> None:
        self.point_count, self.dimension = points.shape
        self.points, self.diagonal = points, diagonal
        columns = gaussians_last(points)
        self._centre = columns.mean(axis=1)
        self._centred = columns - self._centre[:, None]
        self._kept = np.eye(self.dimension) if diagonal else np.ones((self.dimension,) * 2)
        self.ridge = max(np.mean(self._centred**2) / 1e5, least_ridge, _SMALLEST_RIDGE)
        self.component_parameters = 1 + 2 * self.dimension if diagonal else term_count(len(columns))
        # What MDL charges for one more component. EM stops at a fiftieth of it.
        self.component_cost = self.component_parameters * np.log(points.size) / 2
        self._prepare(np.float32 if self.ridge >= _SMALLEST_FLOAT32_RIDGE else np.float64)

    def _prepare(self, precision: type[np.floating]) -> None:
        self._columns, self._rows = _tiled_terms(self._centred.astype(precision))

    def covariance(self, members: NDArray[np.bool_] | slice = slice(None)) -> Floats:
        """The covariance of some points, or of all, in the form that an M-step would give."""
        spread = np.cov(self._centred[:, members], bias=True)
        return spread * self._kept + self.ridge * np.eye(self.dimension)

    def fit(self, start: Mixture, iterations: int | None = None) -> Fit:
        """Iterate until the likelihood levels off, or exactly `iterations` times."""
        weights, means, covariances, log_likelihood = _iterate(
            self._columns,
            self._rows,
            self.point_count,
            gaussians_last(start.weights),
            gaussians_last(start.means - self._centre),
            gaussians_last(start.covariances),
            self._kept,
            float(self.ridge),
            self.component_cost / 50 if iterations is None else -np.inf,
            MOST_ITERATIONS if iterations is None else iterations,
        )
        if np.isnan(log_likelihood):
            if self._rows.dtype == np.float64:
                raise FloatingPointError("A covariance is singular. Raise the least ridge.")
            self._prepare(np.float64)
            return self.fit(start, iterations)
        mixture = Mixture(weights, means.T + self._centre, covariances.transpose(2, 0, 1))
        return Fit(mixture, log_likelihood)


@kernel
def _tiled_terms(points: Floats) -> tuple[Floats, Floats]:
    """φ of every point, in tiles: as columns for the E-step, and as rows for the M-step."""
    terms = term_count(len(points))
    tiles = -(-points.shape[1] // _TILE)
    width = -(-terms // _LANES) * _LANES
    # One block, cut at a cache line: rows that straddle lines slow the M-step by a fifth.
    block = np.zeros(tiles * _TILE * (width + terms) + _LANES, points.dtype)
    block = block[-np.int64(block.ctypes.data) % 64 // block.itemsize :]
    rows = block[: tiles * _TILE * width].reshape(tiles, _TILE, width)
    columns = block[rows.size :][: tiles * terms * _TILE].reshape(tiles, terms, _TILE)
    for tile in range(tiles):
        expand(points[:, tile * _TILE : (tile + 1) * _TILE].copy(), columns[tile])
        for n in range(_TILE):
            for term in range(terms):
                rows[tile, n, term] = columns[tile, term, n]
    return columns, rows


@kernel
def _iterate(
    columns: Floats,
    rows: Floats,
    point_count: int,
    weights: Floats,
    means: Floats,
    covariances: Floats,
    kept: Floats,
    ridge: float,
    least_gain: float,
    iterations: int,
) -> tuple[Floats, Floats, Floats, float]:
    log_likelihood = previous = -np.inf
    for iteration in range(iterations + 1):
        natural = natural_parameters(means, covariances)
        natural[0] += np.log(weights)
        if not np.isfinite(natural[0].sum()):
            return weights, means, covariances, np.nan
        log_likelihood, sums = _expect(columns, rows, point_count, natural)
        if iteration == iterations or log_likelihood - previous <= least_gain:
            break
        previous = log_likelihood
        weights, means, covariances = _maximise(sums, kept, ridge)
    return weights, means, covariances, log_likelihood


@kernel
def _expect(
    columns: Floats, rows: Floats, point_count: int, natural: Floats
) -> tuple[float, Floats]:
    """The log-likelihood, and each component's sum of φ weighted by its responsibilities."""
    terms, components = natural.shape
    coefficients = np.empty((components, terms), columns.dtype)
    for k in range(components):
        for term in range(terms):
            coefficients[k, term] = natural[term, k]
    scores = np.empty((components, _TILE), columns.dtype)
    sums = np.zeros((components, rows.shape[2]))
    log_likelihood = 0.0
    for tile in range(len(columns)):
        count = min(_TILE, point_count - tile * _TILE)
        np.dot(coefficients, columns[tile], scores)
        log_likelihood += _softmax(scores, count)
        _add_weighted_rows(scores, rows[tile], sums)
    return log_likelihood, sums


@kernel
def _maximise(sums: Floats, kept: Floats, ridge: float) -> tuple[Floats, Floats, Floats]:
    dimension = len(kept)
    occupied = np.flatnonzero(sums[:, 0])
    counts = np.empty(len(occupied))
    expected = np.empty((term_count(dimension), len(occupied)))
    for k, component in enumerate(occupied):
        counts[k] = sums[component, 0]
        for term in range(len(expected)):
            expected[term, k] = sums[component, term] / counts[k]
    means, covariances = from_moments(expected, dimension)
    for i in range(dimension):
        for j in range(dimension):
            for k in range(len(counts)):
                covariances[i, j, k] = covariances[i, j, k] * kept[i, j] + ridge * (i == j)
    return counts / counts.sum(), means, covariances


@_finite_kernel
def _softmax(scores: Floats, count: int) -> float:
    """Turn a tile's scores into responsibilities, and return its points' log-likelihood."""
    peaks = scores[0].copy()
    totals = np.zeros_like(peaks)
    for k in range(1, len(scores)):
        for n in range(_TILE):
            peaks[n] = max(peaks[n], scores[k, n])
    for k in range(len(scores)):
        for n in range(_TILE):
            share = _exp(scores[k, n] - peaks[n])
            scores[k, n] = share
            totals[n] += share
    log_likelihood = 0.0
    for first in range(0, count, 64):
        product = 1.0  # one logarithm for many points; 64 totals cannot overflow
        for n in range(first, min(first + 64, count)):
            log_likelihood += peaks[n]
            product *= totals[n]
        log_likelihood += np.log(product)
    for n in range(_TILE):
        totals[n] = np.float32(n < count) / totals[n]  # the last tile's padding gets none
    for k in range(len(scores)):
        for n in range(_TILE):
            scores[k, n] *= totals[n]
    return log_likelihood


_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))


@_finite_kernel
def _exp(x: np.float32) -> np.float32:
    """eˣ for x ≤ 0, as (e^(x/32))³², because the library's function does not vectorise."""
    small = max(x, _NEGLIGIBLE) * np.float32(1 / 32)
    result = np.float32(0)
    for coefficient in _TAYLOR:
        result = result * small + coefficient
    for _ in range(5):
        result *= result
    return result if x > _NEGLIGIBLE else np.float32(0)


@_finite_kernel
def _add_weighted_rows(weights: Floats, rows: Floats, sums: Floats) -> None:
    """`sums += weights @ rows`, skipping zeros: a point belongs to two or three components."""
    members: Integers = np.empty(_TILE + 4, np.uint32)
    shares = np.empty(_TILE + 4, rows.dtype)
    subtotal = np.empty(rows.shape[1], rows.dtype)
    for k in range(len(weights)):
        size = _find_members(weights[k], members)
        if size == 0:
            continue
        for i in range(size):
            shares[i] = weights[k, members[i]]
        for i in range(size, size + 3):
            members[i] = shares[i] = 0
        subtotal[:] = 0
        for i in range(0, size, 4):
            a, b, c, d = members[i], members[i + 1], members[i + 2], members[i + 3]
            p, q, r, s = shares[i], shares[i + 1], shares[i + 2], shares[i + 3]
            for j in range(len(subtotal)):
                subtotal[j] += p * rows[a, j] + q * rows[b, j] + r * rows[c, j] + s * rows[d, j]
        # Adding tiles up in float64 keeps tight covariances accurate.
        for j in range(len(subtotal)):
            sums[k, j] += subtotal[j]


@_finite_kernel
def _find_members(weights: Floats, members: Integers) -> int:
    """List the points with any weight. Neighbours are alike, so whole runs can be passed over."""
    found = np.uint64(0)  # unsigned, so that indexing needs no wrap-around check
    for first in range(0, _TILE, _LANES):
        total = np.float32(0)
        for n in range(_LANES):
            total += weights[first + n]
        if total > 0:
            for n in range(_LANES):
                members[found] = first + n
                found += np.uint64(weights[first + n] > 0)
    return int(np.int64(found))
