"""The code-book paper's two trials: queries that are in the code book, and some that are not."""

from collections import Counter

from engine.evaluation.protocols import Protocol
from engine.images.dataset import Dataset
from engine.pipeline.spec import ExperimentSpec, MethodRun, RunSpec
from engine.studies.study import Study

QUERIES = 50
PRESETS = ("codebook", "codebook-plus", "color-histogram")


def design(dataset: Dataset) -> dict[str, ExperimentSpec]:
    protocols = {"Queries in the code book": Protocol(kind="known-item", queries=QUERIES)}
    # The second trial is judged by labels, and leaves at least half of them in the code book.
    sizes = Counter(item.label for item in dataset if item.label)
    if held_out := min(QUERIES, sum(size // 2 for size in sizes.values())):
        protocols["Queries not in the code book"] = Protocol(kind="split", queries=held_out)
    runs: list[RunSpec] = [MethodRun.of(preset) for preset in PRESETS]
    return {name: ExperimentSpec(protocol=chosen, runs=runs) for name, chosen in protocols.items()}


STUDY = Study(
    "codebook",
    "Reproduce the code-book paper",
    f"Chang et al.’s two trials: {QUERIES} random images that are in the code book must find "
    f"themselves, and {QUERIES} that were kept out of it must find their class.",
    design,
)
