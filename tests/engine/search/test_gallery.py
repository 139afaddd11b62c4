from dataclasses import replace

import numpy as np
import pytest

from engine.errors import InputError
from engine.images.dataset import Dataset
from engine.pipeline.local import evaluate
from engine.pipeline.spec import ExperimentSpec, MethodRun
from engine.ranking.reranking import RerankParameters
from engine.search.gallery import Gallery, Query

DIFFUSION = RerankParameters(rerank="diffusion")


@pytest.fixture
def gallery(library):
    return Gallery(library.build(library.images), library.dataset)


def paths(gallery, matches):
    return [gallery.dataset[position].path for position in matches.positions]


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("color-histogram", {}),
        ("color-histogram", {"rerank": "diffusion"}),
        ("shapes-mdl", {"rerank": "expansion"}),
        ("codebook", {}),
    ],
)
def test_a_stored_query_finds_what_it_finds_in_an_experiment(library, preset, changes):
    spec = ExperimentSpec(runs=[MethodRun.of(preset, changes)])
    [run] = evaluate(spec, library.dataset, library.files.__getitem__, workers=1).runs
    gallery = Gallery(library.build(library.images, preset=preset, **changes), library.dataset)
    for query in (0, 41, 89):
        found = gallery.search(gallery.stored(query))
        expected = dict(
            zip(run.rankings.results(query), run.rankings.distances[query], strict=False)
        )
        assert sorted(found.positions) == sorted(expected)
        np.testing.assert_allclose(
            found.distances, [expected[at] for at in found.positions], rtol=2e-3, atol=1e-4
        )


@pytest.mark.parametrize("rerank", ["none", "diffusion", "expansion"])
def test_a_file_that_the_gallery_holds_comes_first(library, gallery, rerank):
    for position in (3, 50):
        query = Query(gallery.index.describe(library.files[library.dataset[position].sha256]))
        found = gallery.search(query, RerankParameters(rerank=rerank))
        assert found.positions[0] == position
        assert len(found) == len(library.dataset)
        assert (np.diff(found.distances) >= 0).all()


def test_a_stored_querys_copies_come_first_and_itself_not_at_all(library, gallery):
    original = library.dataset[7]
    with_copy = Gallery(gallery.index, Dataset([*library.dataset, replace(original, path="z")]))
    found = paths(with_copy, with_copy.search(with_copy.stored(7), DIFFUSION))
    assert found == ["z", *paths(gallery, gallery.search(gallery.stored(7), DIFFUSION))]


def test_an_outdated_index_serves_the_images_that_remain(library):
    index = library.build(library.images[:80])
    gallery = Gallery(index, Dataset(library.dataset.items[10:]))
    assert (len(gallery.unindexed), gallery.holds_departed_images) == (10, True)
    assert not gallery.has_indexed(75)
    assert sorted(gallery.search(gallery.stored(0), DIFFUSION).positions) == list(range(1, 70))


def test_a_class_filter_keeps_the_order(gallery):
    whole = paths(gallery, gallery.search(gallery.stored(0), DIFFUSION))
    coffee = paths(gallery, gallery.search(gallery.stored(0), DIFFUSION, label="coffee"))
    assert coffee == [path for path in whole if path.startswith("coffee/")]
    assert not gallery.search(gallery.stored(0), label="tea")


@pytest.mark.parametrize("reranking", [None, DIFFUSION])
def test_marks_turn_a_search_towards_the_good_images(library, gallery, reranking):
    members = {
        label: [at for at, item in enumerate(library.dataset) if item.label == label]
        for label in ("chelsea", "astronaut")
    }
    query, *bad = members["chelsea"][:6]
    good = members["astronaut"][:5]
    before = gallery.search(gallery.stored(query), reranking).positions
    after = gallery.search(gallery.stored(query), reranking, good, bad).positions

    assert list(after[:5]) == good
    assert set(after) == set(before) - set(bad)
    wanted = members["astronaut"][5:]
    assert np.isin(after[5:25], wanted).sum() >= np.isin(before[:20], wanted).sum() + 5


def test_results_beyond_the_depth_of_feedback_keep_their_order(gallery, monkeypatch):
    monkeypatch.setattr("engine.search.feedback.DEPTH", 30)
    before = gallery.search(gallery.stored(0)).positions
    after = gallery.search(gallery.stored(0), good=[before[20]]).positions
    assert list(after[30:]) == list(before[30:])
    assert list(after[1:30]) != [at for at in before[:30] if at != before[20]]


def test_too_many_marks_are_refused(gallery):
    with pytest.raises(InputError, match="at most 100"):
        gallery.search(gallery.stored(0), good=[1] * 101)


def test_a_gallery_of_one_image_has_no_results_for_it(library):
    alone = Gallery(library.build(library.images[:1]), Dataset(library.dataset.items[:1]))
    assert not alone.search(alone.stored(0), DIFFUSION, good=[0])
