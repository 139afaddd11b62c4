"""Loading the engine's kernels before the first job or search needs them."""

import io
import threading
from functools import partial

import numpy as np
from django.conf import settings
from django.core.files import locks
from PIL import Image

from engine.images.dataset import Dataset, Item
from engine.methods.registry import DEFAULT_PRESET
from engine.pipeline.compiling import announcing_compilation
from engine.pipeline.experiment import Experiment
from engine.pipeline.local import temporary_workspace
from engine.pipeline.spec import ExperimentSpec, MethodRun

PRESETS = ("shapes-55", "centroids-55", DEFAULT_PRESET, "shapes-mdl")


def warm_up_in_background(delay: float = 0) -> None:
    """Beside the real work, so that an import never waits for kernels that it does not need."""
    if settings.WARM_UP:
        thread = threading.Timer(delay, _warm_up)
        thread.daemon = True
        thread.start()


def _warm_up() -> None:
    """One process goes first and compiles what it must. The others then load its cache."""
    with (settings.DATA_DIR / "warm-up.lock").open("a+") as lock:
        if not locks.lock(lock, locks.LOCK_EX | locks.LOCK_NB):
            locks.lock(lock, locks.LOCK_SH)
        with announcing_compilation(partial(print, flush=True)):
            _run_usual_methods()


def _run_usual_methods() -> None:
    generator = np.random.default_rng(0)
    files = {}
    for name in "0123":
        file = io.BytesIO()
        Image.fromarray(generator.integers(0, 256, (64, 64, 3), np.uint8)).save(file, "JPEG")
        files[name] = file.getvalue()
    dataset = Dataset(Item(name, name, name, label=str(int(name) % 2)) for name in files)
    spec = ExperimentSpec(runs=[MethodRun.of(preset) for preset in PRESETS])
    with temporary_workspace(files.__getitem__) as workspace:
        experiment = Experiment(spec, dataset, workspace)
        while steps := experiment.pending():
            experiment.perform(steps[0])  # not on a pool of threads, which Ctrl-C would wait for
