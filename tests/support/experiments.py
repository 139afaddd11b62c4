"""A small labelled collection, and experiments on it."""

import io

import numpy as np
import pytest

from engine.pipeline.spec import ExperimentSpec, MethodRun
from retrieval.collections.imports.control import collection_from_folder
from retrieval.collections.models import Membership
from retrieval.dashboard.sample_photos import write_sample
from retrieval.experiments.launching import launch

SMALL_SAMPLE = ("cat", "coffee", "rocket")


def spec_of(*presets, **protocol):
    return ExperimentSpec(protocol=protocol, runs=[MethodRun.of(preset) for preset in presets])


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    """The whole sample: 8 classes of 12 images."""
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture(scope="session")
def small_sample_folder(sample_folder, tmp_path_factory):
    """3 classes of 4 images, from cat/cat-01.jpg to rocket/rocket-04.jpg."""
    folder = tmp_path_factory.mktemp("small-sample")
    for label in SMALL_SAMPLE:
        (folder / label).mkdir()
        for path in sorted((sample_folder / label).iterdir())[:4]:
            (folder / label / path.name).write_bytes(path.read_bytes())
    return folder


@pytest.fixture
def sample_collection(owner, editor, viewer, small_sample_folder):
    """The small sample, which `owner` shares with `editor` and `viewer`."""
    collection = collection_from_folder(owner, "Photos", small_sample_folder)
    collection.memberships.create(user=editor, role=Membership.Role.EDITOR)
    collection.memberships.create(user=viewer, role=Membership.Role.VIEWER)
    return collection


@pytest.fixture
def run_experiment(sample_collection, owner, run_jobs):
    """Runs a spec on the sample collection, to its end."""

    def run(spec, **more):
        sample_collection.refresh_from_db()
        experiment = launch(sample_collection.current_version, spec, owner, **more)
        run_jobs()
        experiment.refresh_from_db()
        assert experiment.is_finished, experiment.job.error
        return experiment

    return run


@pytest.fixture
def finished_experiment(run_experiment):
    return run_experiment(spec_of("color-histogram", "random"), name="Colours")


def class_embeddings(collection, without=""):
    """An .npz file of vectors that give each image's class away."""
    items = [item for item in collection.current_version.dataset() if item.path != without]
    vectors = np.eye(len(SMALL_SAMPLE))[[SMALL_SAMPLE.index(item.label) for item in items]]
    file = io.BytesIO()
    np.savez(file, paths=[item.path for item in items], vectors=vectors)
    return file.getvalue()
