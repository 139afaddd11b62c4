"""What each part of `shapes-plus` is worth: `python -m benchmarks.ablation DATASET…`.

Every query searches its whole collection. Scores are averaged apart over the first half of the
classes, on which the settings were chosen, and over the rest. Names are sorted as text.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from engine.evaluation.exports.records import report_json
from engine.images.scan import scan
from engine.pipeline.local import evaluate
from engine.pipeline.spec import ExperimentSpec, MethodRun, spelled

CHANGES: list[dict[str, Any]] = [
    {},
    {"seed": 1},
    {"rerank": "none"},
    {"rerank": "expansion"},
    {"whitening_rounds": 0},
    {"whitening_rounds": 0, "rerank": "none"},
    {"colour": 0},
    {"texture": 0},
    {"outline": 0},
    {"shapes": False},
    {"position": 0},
    {"power": 1},
    {"clusters": 16},
    {"cells": 384},
    {"dimensions": 64},
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablation", description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path, help="a folder or archive of classes")
    folders = parser.parse_args().datasets
    runs = [MethodRun.of("shapes-plus", change, title(change)) for change in CHANGES]
    columns = [halves(folder, runs) for folder in folders]
    heads = [f"{folder.name}, {half}" for folder in folders for half in ("chosen on", "held out")]
    print_row("P@10 / mAP", *heads)
    print_row(*["---"] * (1 + len(heads)))
    for run, *figures in zip(runs, *columns, strict=True):
        print_row(run.name, *(figure for both in figures for figure in both))


def title(change: dict[str, Any]) -> str:
    return " ".join(f"`{key}={spelled(value)}`" for key, value in change.items()) or "Defaults"


def halves(folder: Path, runs: list[MethodRun]) -> list[list[str]]:
    """For each run, its figures on the first half of the classes and on the second."""
    with scan(folder) as found:
        report = evaluate(ExperimentSpec(runs=runs), found.dataset, found.read)
    rows = []
    for run in report_json(report)["runs"]:
        scores = [(own["P@10"], own["mAP"]) for _, own in sorted(run["classes"].items())]
        means = [half.mean(axis=0) for half in np.array_split(scores, 2)]
        rows.append(["{:.3f} / {:.3f}".format(*mean) for mean in means])
    return rows


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
