import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from engine.clustering.kmeans import kmeans, nearest_centres, nearest_neighbours


def cloud(count, dimensions=12, seed=0):
    return np.random.default_rng(seed).normal(size=(count, dimensions)).astype(np.float32)


@pytest.mark.parametrize("count", [1, 5, 400])
def test_neighbours_equal_a_full_sort(count):
    # Whole numbers give many exact ties, and the offset ruins a float32 matrix product.
    points, others = np.round(cloud(700) * 2) + 5000, np.round(cloud(300, seed=1) * 2) + 5000
    expected = np.argsort(cdist(points, others, "sqeuclidean"), axis=1, kind="stable")
    assert np.array_equal(nearest_neighbours(points, others, count), expected[:, :count])


@pytest.mark.parametrize("count", [1, 7])
def test_the_shortlist_loses_no_neighbour(count):
    points, others = cloud(900), cloud(800, seed=1)
    expected = np.argsort(cdist(points, others), axis=1)[:, :count]
    assert np.array_equal(nearest_neighbours(points, others, count), expected)


def test_centres_equal_scikit_learns_from_the_same_start():
    points = cloud(600)
    start = kmeans(points, 8, seed=3, iterations=0)
    oracle = KMeans(8, init=start, n_init=1, tol=0).fit(points)
    centres = kmeans(points, 8, seed=3, iterations=300)
    np.testing.assert_allclose(centres, oracle.cluster_centers_, atol=1e-5)


def test_separate_groups_each_get_a_centre():
    groups = np.repeat(np.arange(10), 30)
    points = cloud(300) + 100 * cloud(10, seed=1)[groups]
    found = nearest_centres(points, kmeans(points, 10, seed=0))
    assert len(set(found)) == len(set(zip(groups, found, strict=True))) == 10


def test_only_the_seed_changes_the_result():
    points = cloud(3000, 40)
    with threadpool_limits(1):
        alone = kmeans(points, 64, seed=0)
    with threadpool_limits(3):
        assert np.array_equal(kmeans(points, 64, seed=0), alone)
    assert not np.array_equal(kmeans(points, 64, seed=1), alone)


def test_few_distinct_points_are_their_own_centres():
    points = np.repeat(cloud(3), 4, axis=0)
    centres = kmeans(points, 50, seed=0)
    assert len(centres) == 3
    assert np.array_equal(centres[nearest_centres(points, centres)], points)
