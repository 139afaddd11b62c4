import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.errors import InputError
from engine.methods.registry import create
from engine.methods.vectors import VectorMethod, VectorParameters
from engine.table import Table

BASELINES = ["color-histogram", "color-moments", "lbp", "visual-words", "random"]


def distances(method, images):
    descriptors = Table.from_rows(method.describe(images))
    indexed = method.index(method.train(descriptors), descriptors)
    return method.distances(indexed, indexed)


def noise(seed, height=48, width=64):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)


def stripes(seed, upright):
    wave = 100 + 80 * np.sin(np.arange(64) / 1.5 + seed)
    grey = np.tile(wave, (64, 1)) if upright else np.tile(wave, (64, 1)).T
    return (grey[..., None] + noise(seed, 64, 64) // 32).astype(np.uint8)


@pytest.mark.parametrize("name", BASELINES)
def test_flat_and_tiny_images_give_finite_distances(name):
    images = [np.zeros((40, 40, 3), np.uint8), noise(0, 1, 1), noise(1, 2, 300), noise(2)]
    found = distances(create(name), images)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found.diagonal(), 0, atol=1e-6)


@pytest.mark.parametrize(("name", "changes"), [("lbp", {}), ("visual-words", {"words": 8})])
def test_texture_methods_tell_upright_stripes_from_level_ones(name, changes):
    images = [stripes(seed, upright=seed < 3) for seed in range(6)]
    found = distances(create(name, changes), images)
    assert max(found[:3, :3].max(), found[3:, 3:].max()) < found[:3, 3:].min()


def test_manhattan_without_the_square_root_is_histogram_intersection():
    method = create("color-histogram", {"distance": "manhattan", "square_root": False})
    first, second = method.vector(noise(0)), method.vector(noise(1) // 2)
    found = distances(method, [noise(0), noise(1) // 2])
    assert 1 - found[0, 1] / 2 == pytest.approx(np.minimum(first, second).sum(), abs=1e-6)


def test_random_depends_on_pixels_and_seed_alone():
    images = [noise(seed) for seed in range(6)]
    found = distances(create("random"), images)
    np.testing.assert_allclose(
        distances(create("random"), images[::-1]), found[::-1, ::-1], atol=1e-6
    )
    assert not np.allclose(distances(create("random", {"seed": 1}), images), found, atol=0.01)


class Corner(VectorMethod):
    def vector(self, image):
        return image[:2, :2] + 5000.0


@pytest.mark.parametrize(
    ("distance", "scipy_name"),
    [("cosine", "cosine"), ("euclidean", "euclidean"), ("manhattan", "cityblock")],
)
def test_vector_distances_equal_scipys_far_from_the_origin(distance, scipy_name):
    method = Corner(VectorParameters(distance=distance))
    images = [noise(seed) for seed in range(5)]
    vectors = [method.vector(image).ravel() for image in images]
    expected = cdist(vectors, vectors, scipy_name)
    np.testing.assert_allclose(distances(method, images), expected, rtol=1e-6, atol=1e-6)


def test_a_method_that_gives_nan_is_named():
    class Broken(VectorMethod):
        def vector(self, image):
            return [np.nan]

    with pytest.raises(InputError, match="Broken gave a vector that holds NaN"):
        distances(Broken(VectorParameters()), [noise(0)])
