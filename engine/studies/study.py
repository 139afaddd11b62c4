"""What a study is."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.images.dataset import Dataset
from engine.pipeline.spec import ExperimentSpec


@dataclass(frozen=True)
class Study:
    """Ready-made experiments that are launched together."""

    name: str
    title: str
    summary: str
    design: Callable[[Dataset], dict[str, ExperimentSpec]]  # its experiments, by name
