import numpy as np
import pytest
from skimage import data

from engine.methods.registry import create
from engine.store import FolderStore
from engine.table import Table

pytestmark = pytest.mark.parametrize("preset", ["codebook", "codebook-plus"])

NOBODY = np.array([], dtype=int)


@pytest.fixture(scope="module")
def crops():
    """Four overlapping crops of each of three photos."""
    photos = [data.astronaut(), data.coffee(), data.chelsea()]
    return [photo[y : y + 192, y : y + 256] for photo in photos for y in (40, 46, 52, 58)]


def flat(shade, height=40, width=60):
    return np.full((height, width, 3), shade, dtype=np.uint8)


def all_pairs(method, images, leave_out=False):
    descriptors = Table.from_rows(method.describe(images))
    model = method.train(descriptors)
    indexed = method.index(model, descriptors)
    left_out = [np.array([image]) if leave_out else NOBODY for image in range(len(images))]
    return method.searcher(model, [indexed]).distances(indexed, left_out)


def test_crops_of_one_photo_find_each_other(preset, crops):
    distances = all_pairs(create(preset, {"codes": 32}), crops, leave_out=True)
    np.fill_diagonal(distances, np.inf)
    assert (distances.argmin(axis=1) // 4 == np.arange(12) // 4).all()


def test_an_image_comes_first_even_when_others_hold_its_fragments(preset):
    striped = flat(0, 60, 60)
    striped[:6] = 255
    distances = all_pairs(create(preset), [striped, flat(255), flat(0)])
    assert distances.argmin(axis=1).tolist() == [0, 1, 2]
    assert not distances.diagonal().any()


@pytest.mark.parametrize(
    "changes",
    [{}, {"grid": 1, "cells": 1}, {"corners": 0, "colours": 1, "codes": 1}, {"neighbours": 25}],
)
def test_flat_and_tiny_images_give_a_full_ranking(preset, changes):
    images = [flat(0), flat(30, 1, 1), flat(255, 3, 500)]
    distances = all_pairs(create(preset, changes), images, leave_out=True)
    assert distances.shape == (3, 3)
    assert np.isfinite(distances).all()


def test_a_collection_of_one_flat_image_can_be_searched_with_a_photo(preset, crops):
    method = create(preset)
    descriptors = Table.from_rows(method.describe([flat(9), crops[0]]))
    model = method.train(descriptors.take([0]))
    indexed = method.index(model, descriptors)
    own, other = method.searcher(model, [indexed.take([0])]).distances(indexed, [NOBODY] * 2)
    assert own[0] < other[0] < np.inf


def test_added_images_join_a_stored_index_without_retraining(preset, crops, tmp_path):
    method, store = create(preset, {"codes": 32}), FolderStore(tmp_path)
    descriptors = Table.from_rows(method.describe(crops))
    store.save("model", method.train(descriptors.take(range(8))))
    model = store.load("model")
    shards = [method.index(model, descriptors.take(part)) for part in (range(8), range(8, 12))]
    whole = method.index(model, descriptors)

    grown = method.searcher(model, shards).distances(whole, [NOBODY] * 12)
    assert grown.argmin(axis=1).tolist() == list(range(12))
    assert np.array_equal(grown, method.searcher(model, [whole]).distances(whole, [NOBODY] * 12))
