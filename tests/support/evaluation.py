"""Small trials and reports with known distances."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from engine.evaluation.options import ReportOptions
from engine.evaluation.protocols import Protocol
from engine.evaluation.rankings import rank_queries
from engine.evaluation.report import Report, RunResult
from engine.images.dataset import Dataset, Item

AWKWARD_NAMES = ["R&D_50%", "=1+1", "猫", "$x^2$ <b>\\end{é}", "[a]\n*Жук #1~"]


def item(content, label="", split="", pixels=None, path=None):
    sha256 = hashlib.sha256(str(content).encode()).hexdigest()
    return Item(path or f"{label}/{content}.jpg", sha256, pixels or sha256, label, split)


def dataset_of(sizes, extra=()):
    """A dataset from the sizes of its classes."""
    labels = [label for label, size in sizes.items() for _ in range(size)]
    return Dataset([*(item(number, label) for number, label in enumerate(labels)), *extra])


@dataclass
class MatrixRanker:
    matrix: np.ndarray  # positions × columns

    def distances(self, queries):
        return self.matrix[queries]


def noisy_ranker(trial, skill, seed=0):
    """Random distances, less `skill` within a class. They are rounded, so ties abound."""
    classes = trial.classes.of
    same = classes[:, None] == classes[trial.gallery]
    noise = np.random.default_rng(seed).normal(size=same.shape)
    return MatrixRanker(np.round(noise - skill * same, 1).astype(np.float32))


def run_of(name, trial, ranker, **details):
    return RunResult(name, rank_queries(ranker, trial, trial.queries), **details)


def report_of(skills, sizes=None, **options):
    """A report on runs of the given skills, by name."""
    trial = Protocol().trial(dataset_of(sizes or {"cats": 20, "dogs": 20, "owls": 12}))
    runs = [
        run_of(name, trial, noisy_ranker(trial, skill, seed))
        for seed, (name, skill) in enumerate(skills.items())
    ]
    return Report(trial, runs, ReportOptions(**options))


def read_swatch(sha256):
    file = io.BytesIO()
    Image.new("RGB", (24, 16), f"#{sha256[:6]}").save(file, "PNG")
    return file.getvalue()
