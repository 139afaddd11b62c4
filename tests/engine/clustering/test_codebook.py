import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from engine.clustering.codebook import EDGE_COLOUR, CodeBook, NeighbourhoodTable

CORNERS = {
    "corner_fragments": np.array([4, 0, 4]),
    "histograms": 127 * np.eye(3, 64, dtype=np.int8),
}


def test_a_row_lists_the_clusters_around_its_corner_with_0_beyond_the_edge():
    table = NeighbourhoodTable.of(CORNERS, clusters=np.arange(1, 10))
    assert table.neighbours[0].tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9]
    assert table.neighbours[1].tolist() == [0, 0, 0, 0, 1, 2, 0, 4, 5]
    assert np.array_equal(table.histograms[:3], np.eye(3, 64))


def test_a_fragment_without_corners_gets_one_row_of_zero_contrast():
    table = NeighbourhoodTable.of(CORNERS, clusters=np.arange(1, 10))
    assert table.fragments.tolist() == [4, 0, 4, 1, 2, 3, 5, 6, 7, 8]
    assert not table.histograms[3:].any()


def test_renumbering_the_colour_clusters_changes_no_point():
    palette = np.random.default_rng(0).uniform(0, 255, (9, 30))
    points = NeighbourhoodTable.of(CORNERS, np.arange(1, 10)).points(palette)
    renumbered = NeighbourhoodTable.of(CORNERS, np.arange(9, 0, -1)).points(palette[::-1])
    assert np.array_equal(points, renumbered)
    np.testing.assert_allclose(points[1, 9:15], [*EDGE_COLOUR, *palette[0, :3] / 255])


def test_classification_equals_scikit_learns_knn():
    random = np.random.default_rng(0)
    examples, codes = random.random((300, 91)), random.integers(0, 2, 300)
    rows = random.random((200, 91))
    expected = KNeighborsClassifier(5).fit(examples, codes).predict(rows)
    assert np.array_equal(CodeBook(None, examples, codes).classify(rows, 5), expected)


def test_the_nearer_example_settles_a_tie():
    book = CodeBook(None, np.array([[0.0], [1], [2], [3]]), np.array([8, 3, 8, 3]))
    assert book.classify(np.array([[0.1], [0.9]]), 4).tolist() == [8, 3]
