"""Whole commands, from JPEG to table, each in a process of its own on all cores."""

import time
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.fitting import blocks_of, start_for
from benchmarks.frame import Bench, Figure, Usage, run_cbir
from benchmarks.peers import scikit_learn_fit

# Each method's time on WANG, at most this multiple of the time of `shapes-55`.
BOUNDS = {
    "shapes-mdl": 1.0,
    "codebook": 1.0,
    "codebook-plus": 1.0,
    "shapes-plus": 1.5,
    "centroids-55": None,
    "visual-words": None,
    "color-histogram": None,
}


def measure(bench: Bench) -> Iterator[Figure]:
    yield Figure("`cbir --help`", min(run_cbir("--help") for _ in range(3))[0], "s", at_most=0.5)

    wang = bench.wang()

    def evaluate(method: str) -> Usage:
        # The least of a few, so that compiling is left out.
        return min(run_cbir("evaluate", wang, "--method", method) for _ in range(bench.size(3, 1)))

    shapes = evaluate("shapes-55")
    peer = _scikit_learn_seconds(bench) * len(list(wang.glob("*/*")))
    yield Figure(
        "scikit-learn's fits alone over all of `cbir evaluate`, CPU time",
        peer / shapes.cpu_seconds,
        "×",
        at_least=8,
        detail=f"{peer:.0f} s against {shapes.cpu_seconds:.1f} s",
    )
    yield Figure("`shapes-55`, wall time", shapes.wall_seconds, "s")
    yield Figure("`shapes-55`, cores kept busy", shapes.cpu_seconds / shapes.wall_seconds, "")
    yield Figure("`shapes-55`, peak memory", shapes.peak_megabytes, "MB", at_most=1000)
    for method, bound in BOUNDS.items():
        usage = evaluate(method)
        yield Figure(
            f"`{method}` over `shapes-55`, wall time",
            usage.wall_seconds / shapes.wall_seconds,
            "×",
            at_most=bound,
            detail=f"{usage.wall_seconds:.1f} s",
        )


def _scikit_learn_seconds(bench: Bench) -> float:
    """CPU time for one image in float64, from a sample: WANG's images are all of one size."""
    images = [blocks_of(photo) for photo in bench.photos(count=bench.size(100, 2))]
    starts = [start_for(points) for points in images]
    with threadpool_limits(1):
        began = time.process_time()
        for points, start in zip(images, starts, strict=True):
            scikit_learn_fit(points, start, np.float64)
        return (time.process_time() - began) / len(images)
