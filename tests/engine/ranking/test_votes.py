import numpy as np
import pytest

from engine.ranking.votes import UNMATCHED, match_fragments
from engine.table import Table

FRAGMENTS = 9


def random_images(count, seed, shades):
    random = np.random.default_rng(seed)
    images = []
    for _ in range(count):
        fragments, codes = np.nonzero(random.random((FRAGMENTS, 12)) < 0.15)
        colours = random.choice(shades, (FRAGMENTS, 6)).astype(np.uint8)
        images.append({"colours": colours, "fragments": fragments, "codes": codes})
    return Table.from_rows(images)


def naive_match(query, fragment, gallery, left_out):
    codes = query["codes"][query["fragments"] == fragment]
    candidates = [
        (
            ((image["colours"][other].astype(int) - query["colours"][fragment]) ** 2).sum(),
            ((image["colours"][:, :3].astype(int) - query["colours"][:, :3]) ** 2).sum(),
            column,
            other,
        )
        for column, image in enumerate(gallery)
        for other in image["fragments"][np.isin(image["codes"], codes)]
        if column not in left_out
    ]
    return min(candidates)[2:] if candidates else (UNMATCHED, UNMATCHED)


@pytest.mark.parametrize("shades", [range(256), [0, 255]], ids=["distinct", "tied"])
def test_matches_equal_a_naive_search_however_the_gallery_is_sharded(shades):
    gallery = random_images(20, 0, shades)
    left_out = [np.array([query, 19]) for query in range(6)]
    shards = [gallery.take(range(7)), gallery.take(range(7, 20))]
    matches = match_fragments(gallery.take(range(6)), shards, left_out)
    for query, fragment in np.ndindex(6, FRAGMENTS):
        found = matches.images[query, fragment], matches.fragments[query, fragment]
        assert found == naive_match(gallery[query], fragment, gallery, left_out[query])


def test_images_rank_by_votes_and_then_by_layout():
    gallery, query = random_images(30, 0, range(256)), random_images(1, 1, range(256))
    matches = match_fragments(query, [gallery], [np.array([], dtype=int)])
    gaps = gallery.matrix("colours")[:, :, :3] - query[0]["colours"][:, :3].astype(float)
    votes = [(matches.images == image).sum() for image in range(30)]
    expected = np.lexsort([(gaps**2).sum(axis=(1, 2)), np.negative(votes)])
    assert np.array_equal(np.argsort(matches.distances()[0]), expected)
