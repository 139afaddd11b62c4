"""The first paper's figures, through the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.figures

TABLE_3_CENTROIDS = {
    "people": 0.63,
    "beach": 0.54,
    "buildings": 0.64,
    "buses": 0.79,
    "dinosaurs": 0.77,
    "elephants": 0.73,
    "flowers": 0.78,
    "horses": 0.89,
    "mountains": 0.55,
    "foods": 0.57,
}


def evaluate(folder, *methods):
    command = [Path(sys.executable).with_name("cbir"), "evaluate", folder, "--json"]
    flags = [f"--method={method}" for method in methods]
    output = subprocess.run(command + flags, check=True, stdout=subprocess.PIPE).stdout
    return {run["method"]: run for run in json.loads(output)["runs"]}


def test_wang(datasets):
    runs = evaluate(datasets / "wang", "centroids-55", "shapes-55", "centroids-mdl", "shapes-mdl")
    precision = {name: run["metrics"]["P@10"] for name, run in runs.items()}
    classes = {name: scores["P@10"] for name, scores in runs["centroids-55"]["classes"].items()}
    assert precision["centroids-55"] == pytest.approx(0.69, abs=0.015)
    assert classes == pytest.approx(TABLE_3_CENTROIDS, abs=0.07)
    assert precision["shapes-55"] >= 0.78
    assert 0.66 <= precision["centroids-mdl"] <= 0.70
    assert precision["shapes-mdl"] >= 0.76


def test_caltech6(datasets):
    runs = evaluate(datasets / "caltech6", "shapes-55", "shapes-mdl")
    assert runs["shapes-55"]["metrics"]["P@10"] >= 0.90
    assert runs["shapes-mdl"]["metrics"]["P@10"] >= 0.86
