"""All-pairs KL against the machine's float32 matrix-multiply rate, on one thread."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.frame import Bench, Figure, best_time
from engine.images.decode import decode
from engine.methods.clusters import ClusterParameters, Clusters
from engine.table import Table


def measure(bench: Bench) -> Iterator[Figure]:
    method = Clusters(ClusterParameters())
    photos = bench.photos(count=bench.size(1000, 50))
    rows = [row for photo in photos for row in method.describe([decode(photo.read_bytes())])]
    index = method.index({}, Table.from_rows(rows))

    # Each pair of different images counts once, though both directions come out.
    clusters = index.lengths("vectors").astype(float)
    pairs = (clusters.sum() ** 2 - (clusters**2).sum()) / 2
    operations = 2 * index.columns["vectors"].shape[1] * pairs
    with threadpool_limits(1):
        seconds = best_time(lambda: method.distances_both_ways(index, index))
        limit = max(_multiply_rate(size) for size in (1024, 2048, bench.size(4096, 512)))
    kernel = threadpool_info()[0].get("architecture", "default")
    yield Figure(
        "All-pairs KL on WANG, as a share of the matrix-multiply rate",
        100 * operations / seconds / limit,
        "%",
        at_least=70,
        detail=f"{operations / seconds / 1e9:.0f} of {limit / 1e9:.0f} GFLOP/s, {kernel} kernel",
    )


def _multiply_rate(size: int) -> float:
    first, second, product = np.random.default_rng(0).random((3, size, size), np.float32)
    return 2 * size**3 / best_time(lambda: np.matmul(first, second, out=product))
