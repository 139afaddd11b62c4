import numpy as np

from engine.clustering.walls import Walls
from engine.table import Table


def image(clusters, fragments, codes):
    return {
        "clusters": np.array(clusters),
        "fragments": np.array(fragments),
        "codes": np.array(codes),
    }


SHARDS = [
    Table.from_rows([image([1, 1], [0, 0, 1], [0, 4, 4]), image([3, 3], [0, 1], [0, 0])]),
    Table.from_rows([image([3, 1], [0, 1], [0, 4])]),
]


def test_sizes_count_fragments_across_shards():
    assert Walls(SHARDS, "clusters").sizes() == {1: 3, 3: 3}
    assert Walls(SHARDS, "codes").sizes() == {0: 4, 4: 3}


def test_every_image_shows_one_fragment_before_any_shows_a_second():
    assert Walls(SHARDS, "clusters").fragments(3).tolist() == [[1, 0], [2, 0], [1, 1]]
    assert Walls(SHARDS, "codes").fragments(4).tolist() == [[0, 0], [2, 1], [0, 1]]
