import pytest

from engine.images.dataset import Dataset, Item
from engine.studies.registry import find_study


def trials(labels):
    dataset = Dataset(Item(f"{n}.jpg", f"{n:064}", str(n), label) for n, label in enumerate(labels))
    return [
        spec.protocol.trial(dataset) for spec in find_study("codebook").design(dataset).values()
    ]


def test_fifty_queries_are_in_the_code_book_and_fifty_are_not():
    inside, outside = trials("abcd" * 50)
    assert len(inside.queries) == len(outside.queries) == 50
    assert inside.known_item
    assert len(inside.gallery) == 200
    assert not outside.queries_in_gallery


def test_a_small_collection_keeps_half_in_the_code_book():
    inside, outside = trials("aaaabb")
    assert (len(inside.queries), len(outside.queries), len(outside.gallery)) == (6, 3, 3)


@pytest.mark.parametrize("labels", [[""] * 5, "abcde"])
def test_without_classes_to_find_there_is_only_the_first_trial(labels):
    (inside,) = trials(labels)
    assert inside.known_item
