"""Other libraries' EM, set to do the same work as ours."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from engine.arrays import Floats
from engine.clustering.mixture import Mixture

ITERATIONS = 20
CLUSTERS = 55
RIDGE = 1.0  # with less, scikit-learn's float32 fits fail on some images


def scikit_learn_fit(points: Floats, start: Mixture, precision: type) -> GaussianMixture:
    model = GaussianMixture(
        len(start),
        max_iter=ITERATIONS,
        tol=0,
        reg_covar=RIDGE,
        init_params="random_from_data",  # the cheapest; the start below replaces what it gives
        weights_init=start.weights.astype(precision),
        means_init=start.means.astype(precision),
        precisions_init=np.linalg.inv(start.covariances).astype(precision),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(points.astype(precision))


def mlpack_fit(points: Floats) -> None:
    """mlpack takes neither a start nor a ridge, so it gets the least k-means that it allows."""
    import mlpack

    mlpack.gmm_train(
        input_=points.astype(np.float64),
        gaussians=CLUSTERS,
        max_iterations=ITERATIONS,
        tolerance=1e-300,
        kmeans_max_iterations=1,
        seed=1,
    )
