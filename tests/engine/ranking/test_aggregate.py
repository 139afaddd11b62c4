import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.ranking.aggregate import AggregateDistance, weighted_log
from engine.ranking.divergence import DIVERGENCES, Divergence
from engine.table import Table


def random_table(images, seed):
    random = np.random.default_rng(seed)
    return Table.from_rows(
        [
            {"vectors": random.random((k, 5), np.float32), "weights": random.random(k, np.float32)}
            for k in random.integers(1, 70, images)
        ]
    )


def test_the_papers_table_1():
    matrix = [
        [0.3523, 0.6039, 0.184, 0.9823],
        [0.1056, 0.5572, 0.3428, 0.4642],
        [0.9831, 0.2851, 0.3746, 0.7602],
    ]
    query = Table.from_rows([{"vectors": np.array(matrix), "weights": np.ones(3)}])
    stored = Table.from_rows([{"vectors": np.eye(4), "weights": np.ones(4)}])
    look_up = AggregateDistance(Divergence(np.transpose, np.matmul))
    assert look_up.one_way(query, stored).item() == pytest.approx(0.5747)


@pytest.mark.parametrize(("name", "metric"), [("l1", "cityblock"), ("euclidean", "euclidean")])
def test_tiles_give_what_a_loop_over_images_does(name, metric):
    first, second = random_table(45, seed=1), random_table(30, seed=2)  # several tiles each way

    def direct(queries, gallery):
        return [
            [
                q["weights"] @ np.log1p(cdist(q["vectors"], g["vectors"], metric).min(1))
                for g in gallery
            ]
            for q in queries
        ]

    aggregate = AggregateDistance(DIVERGENCES[name], weighted_log)
    forward, backward = aggregate.both_ways(first, second)
    np.testing.assert_allclose(forward, direct(first, second), rtol=1e-5)
    np.testing.assert_allclose(backward, direct(second, first), rtol=1e-5)
    np.testing.assert_allclose(aggregate.one_way(first, second), forward, rtol=1e-6)
    np.testing.assert_allclose(
        aggregate.both_ways(first, first)[0], direct(first, first), rtol=1e-5
    )
