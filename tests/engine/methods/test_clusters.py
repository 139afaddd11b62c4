import numpy as np
import pytest

from engine.errors import InputError
from engine.methods.registry import create
from engine.table import Table

LITERAL = {"shrinkage": 0, "floor": 0, "least_ridge": 0}


def equation_6(mean_w, cov_w, mean_z, cov_z):
    inverse_w, inverse_z = np.linalg.inv(cov_w), np.linalg.inv(cov_z)
    gap = np.outer(mean_w - mean_z, mean_w - mean_z)
    return np.trace((inverse_w + inverse_z) @ gap + cov_w @ inverse_z + cov_z @ inverse_w) / 2 - 12


def all_pairs(method, images):
    index = method.index({}, Table.from_rows(method.describe(images)))
    return method.distances(index, index)


@pytest.mark.parametrize("changes", [{}, LITERAL], ids=["default", "literal"])
def test_the_distance_equals_the_direct_float64_formula(cat_photo, changes):
    method = create("shapes-55", {"clusters": 9} | changes)
    images = [cat_photo[:128], cat_photo[128:], cat_photo[:, :200, ::-1]]
    shapes = [method.shapes(descriptor) for descriptor in method.describe(images)]
    clusters = [list(zip(m.means.astype(float), m.covariances, strict=True)) for m in shapes]
    expected = [
        [sum(min(equation_6(*w, *z) for z in stored) for w in query) for stored in clusters]
        for query in clusters
    ]
    np.testing.assert_allclose(all_pairs(method, images), expected, rtol=1e-4, atol=0.01)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        LITERAL,
        {"adaptive": True},
        {"adaptive": True, "covariance": "diagonal"},
        {"start": "random", "features": "zigzag"},
        {"start": "k-means", "features": "wavelet"},
        {"clustering": "k-means", "distance": "euclidean"},
        {"distance": "l1", "aggregation": "weighted-log"},
    ],
    ids=str,
)
def test_awkward_images_give_finite_distances_and_find_themselves(cat_photo, changes):
    stripes = np.zeros((160, 160, 3), np.uint8)
    stripes[:, ::13] = 255
    images = [
        cat_photo[:96],
        cat_photo[:96, :, [1, 1, 1]],
        np.zeros((200, 200, 3), np.uint8),
        np.full((64, 64, 3), (255, 0, 0), np.uint8),
        stripes,
        cat_photo[:1, :1],
        cat_photo[:5],
    ]
    distances = all_pairs(create("shapes-55", changes), images)
    assert np.isfinite(distances).all()
    np.testing.assert_allclose(distances.diagonal(), 0, atol=0.5)


def test_facts_give_the_number_of_clusters_really_used(cat_photo):
    method = create("shapes-55")
    descriptors = Table.from_rows(method.describe([cat_photo, cat_photo[:128, :192]]))
    assert method.facts(descriptors)["Clusters per image"].tolist() == [55, 24]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("shapes-56", {}, "There is no method 'shapes-56'. Choose from"),
        ("shapes-55", {"k": 3}, "shapes-55 has no parameter 'k'. It has"),
        ("shapes-55", {"clusters": "0"}, "cannot take clusters = '0'"),
        ("shapes-mdl", {"clustering": "k-means"}, "adaptive K needs EM"),
    ],
)
def test_bad_settings_are_refused_by_name(name, changes, message):
    with pytest.raises(InputError, match=message):
        create(name, changes)
