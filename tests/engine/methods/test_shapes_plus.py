import numpy as np
import pytest
from PIL import Image

from engine.errors import InputError
from engine.images.decode import decode
from engine.methods.explanation import Pair, Subject
from engine.methods.registry import create
from engine.table import Table
from tests.support.photos import cuttings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Gallery:
    def __init__(self, images, **settings):
        self.method = create("shapes-plus", {"cells": 96, "clusters": 12} | settings)
        self.model = self.method.train(self.describe(images))
        self.indexed = self.index(images)

    def describe(self, images):
        return Table.from_rows(self.method.describe(images))

    def index(self, images):
        return self.method.index(self.model, self.describe(images))

    def search(self, images):
        return self.method.distances(self.index(images), self.indexed)

    def explain(self, *images):
        query, match = map(Subject, images, self.describe(images))
        return self.method.explain(Pair(query, match, self.model, 0, np.array([], int), list))


@pytest.fixture(scope="module")
def pieces():
    dataset, files = cuttings(12)
    labels = np.array([item.label for item in dataset])
    return [decode(files[item.sha256]) for item in dataset], labels


@pytest.fixture(scope="module")
def gallery(pieces):
    return Gallery(pieces[0])


def flat(colour, size=(40, 60)):
    return np.full((*size, 3), colour, np.uint8)


def grey(image):
    return np.asarray(Image.fromarray(image).convert("L").convert("RGB"))


def test_unseen_pieces_find_their_photo(gallery, pieces):
    dataset, files = cuttings(8, seed=1)
    distances = gallery.search([decode(files[item.sha256]) for item in dataset])
    found = pieces[1][distances.argmin(axis=1)]
    assert np.mean(found == [item.label for item in dataset]) >= 0.9


def test_an_enlarged_or_darkened_image_finds_itself(gallery, pieces):
    image = pieces[0][7]
    enlarged = np.asarray(Image.fromarray(image).resize((400, 320)))
    darkened = (image * 0.85).astype(np.uint8)
    assert gallery.search([image, enlarged, darkened]).argmin(axis=1).tolist() == [7, 7, 7]


def test_an_images_vector_does_not_depend_on_its_company(gallery, pieces):
    alone = gallery.index(pieces[0][5:6]).matrix("vector")
    assert alone[0] == pytest.approx(gallery.indexed.matrix("vector")[5], abs=1e-5)


def test_the_seed_alone_decides_the_model(gallery, pieces):
    projection = gallery.model["projection"]
    assert np.array_equal(Gallery(pieces[0]).model["projection"], projection)
    assert not np.array_equal(Gallery(pieces[0], seed=1).model["projection"], projection)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_tiny_gallery_tells_its_own_images_from_strangers(pieces, count):
    distances = Gallery(pieces[0][:count]).search(pieces[0][:8])
    own = np.eye(8, count, dtype=bool)
    assert distances[own] == pytest.approx(0, abs=1e-5)
    assert distances[~own].min() > 0.05


def test_a_grey_gallery_can_be_searched_in_colour(pieces):
    distances = Gallery([grey(image) for image in pieces[0]]).search(pieces[0])
    assert np.array_equal(distances.argmin(axis=1), np.arange(len(distances)))


def test_flat_images_of_any_size_are_ordered_by_colour():
    gallery = Gallery([flat((200, 30, 30)), flat((30, 30, 200)), flat(0), flat(255)])
    queries = [flat((190, 40, 35), (1, 1)), flat((35, 35, 210), (500, 3)), flat(5), flat(250)]
    assert gallery.search(queries).argmin(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("change", [{}, {"position": 0}, {"colour": 0}, {"shapes": False}])
def test_a_gallery_with_nothing_to_learn_from_still_ranks(pieces, change):
    gallery = Gallery([flat(128)] * 3, **change)
    assert np.isfinite(gallery.search([flat(128), pieces[0][0]])).all()
    assert np.isfinite(gallery.explain(pieces[0][0], flat(128)).distance)


def test_one_aspect_must_be_left():
    with pytest.raises(InputError, match="cannot all be zero"):
        create("shapes-plus", {"colour": 0, "texture": 0, "outline": 0})


def test_aspects_and_regions_each_add_up_to_the_distance(gallery, pieces):
    query, match = np.rot90(pieces[0][0]), pieces[0][1]
    explanation = gallery.explain(query, match)
    regions = explanation.clusters
    shares = np.concatenate([regions.centre_shares, regions.shape_shares])
    distance = gallery.search([query])[0, 1]
    assert list(explanation.shares) == ["Colour", "Texture", "Outline"]
    assert explanation.distance == pytest.approx(distance, 1e-4)
    assert shares.sum() == pytest.approx(distance, 1e-4)
    assert shares.min() >= 0
    assert (regions.query.labels.shape, regions.match.labels.shape) == ((10, 9), (9, 10))
    assert regions.query.weights.sum() == pytest.approx(1)


def test_a_change_of_colour_is_put_down_to_colour(gallery, pieces):
    shares = gallery.explain(grey(pieces[0][0]), pieces[0][0]).shares
    assert shares["Colour"] > 0.8 * sum(shares.values())
