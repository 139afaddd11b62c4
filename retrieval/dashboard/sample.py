"""A sample collection and an experiment on it, for a user with no images at hand."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings

from engine.pipeline.spec import ExperimentSpec, MethodRun, RunSpec
from retrieval.collections.imports.control import collection_from_folder
from retrieval.collections.models import Collection
from retrieval.dashboard.sample_photos import CREDITS, write_sample
from retrieval.experiments.launching import BASELINES, launch
from retrieval.experiments.models import Experiment

COLLECTION = "Sample (a toy)"
EXPERIMENT = "A first comparison"
PRESETS = ("shapes-plus", "shapes-55", "centroids-55", *BASELINES)
TOY = (
    "This sample is a toy. Each class is cut from one photo, "
    "so its scores say nothing about which method is better."
)
DESCRIPTION = f"{TOY} The photos come with scikit-image: {CREDITS}."


def sample_experiment(user: Any) -> Experiment | None:
    return Experiment.objects.of(user.collections.all()).filter(notice=TOY).last()


def launch_sample(user: Any) -> Experiment:
    """Make whichever of the collection and the experiment the user lacks. Call it from a job."""
    if earlier := sample_experiment(user):
        return earlier
    runs: list[RunSpec] = [MethodRun.of(name) for name in PRESETS]
    version = sample_collection(user).current_version
    return launch(version, ExperimentSpec(runs=runs), user, EXPERIMENT, notice=TOY)


def sample_collection(user: Any) -> Collection:
    untouched = user.collections.filter(description=DESCRIPTION, current_version__number=1)
    if earlier := untouched.first():
        return earlier
    with TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
        write_sample(Path(folder))
        return collection_from_folder(user, COLLECTION, Path(folder), description=DESCRIPTION)
