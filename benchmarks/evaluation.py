"""Ranking, statistics and exports, on random distances."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.frame import Bench, Figure, best_time
from engine.arrays import Floats, Integers
from engine.evaluation import tables
from engine.evaluation.exports.bundle import Bundle
from engine.evaluation.options import ReportOptions
from engine.evaluation.protocols import Protocol
from engine.evaluation.rankings import rank_queries
from engine.evaluation.report import Report, RunResult
from engine.evaluation.significance import TESTS
from engine.evaluation.trial import Trial
from engine.images.dataset import Dataset, Item


@dataclass(frozen=True)
class _Fixed:
    rows: Floats

    def distances(self, queries: Integers) -> Floats:
        return self.rows


def measure(bench: Bench) -> Iterator[Figure]:
    yield _ranking(bench.size(10_000, 500))
    trial, count = _trial(bench.size(1000, 200)), bench.size(24, 3)
    runs = [
        RunResult(
            f"run {n}", rank_queries(_random(trial, len(trial.queries), n), trial, trial.queries)
        )
        for n in range(count)
    ]
    size = f"{count} runs of {len(trial.queries):,} queries"
    for test in TESTS.values():
        seconds = best_time(
            partial(_reread, trial, runs, ReportOptions(metric="mAP", test=test.name))
        )
        yield Figure(f"Every table again with the {test.title}, {size}", seconds, "s", at_most=5)
    documents = Bundle(Report(trial, runs), "noise", read_image=str.encode).documents().values()
    seconds = best_time(lambda: [export.render() for export in documents], repeats=1)
    yield Figure(f"All CSV, JSON and LaTeX exports, {size}", seconds, "s")


def _ranking(images: int) -> Figure:
    trial = _trial(images)
    queries = trial.queries[:400]
    ranker = _random(trial, len(queries), seed=0)
    ours = best_time(lambda: rank_queries(ranker, trial, queries))
    bare = best_time(lambda: np.argsort(ranker.rows, axis=1, kind="stable"))
    return Figure(
        f"A bare stable argsort over ranking and finding every hit, {images:,} images",
        bare / ours,
        "×",
        detail=f"{bare:.3f} s against {ours:.3f} s for {len(queries)} queries",
    )


def _reread(trial: Trial, runs: list[RunResult], options: ReportOptions) -> None:
    tables.all_tables(Report(trial, runs, options))


def _trial(images: int) -> Trial:
    names = [f"{number:06}" for number in range(images)]
    return Protocol().trial(Dataset(Item(name, name, name, label=name[-1]) for name in names))


def _random(trial: Trial, queries: int, seed: int) -> _Fixed:
    return _Fixed(np.random.default_rng(seed).random((queries, len(trial.gallery)), np.float32))
