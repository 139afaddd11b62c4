"""Loading the engine's kernels before the first job needs them."""

import io
from contextlib import nullcontext

import numpy as np
from numba.core import event
from PIL import Image

from engine.images.dataset import Dataset, Item
from engine.methods.registry import DEFAULT_PRESET
from engine.pipeline.local import evaluate
from engine.pipeline.spec import ExperimentSpec, MethodRun

PRESETS = ("shapes-55", "centroids-55", DEFAULT_PRESET)


class CompileNotice(event.Listener):
    """Numba announces a compilation only when its cache cannot serve."""

    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            print("Compiling kernels, once. Until then, experiments start slowly.", flush=True)

    def on_end(self, _: event.Event) -> None:
        pass


def warm_up(announce: bool) -> None:
    """Run the usual methods on a few images of noise."""
    generator = np.random.default_rng(0)
    files = {}
    for number in range(4):
        file = io.BytesIO()
        Image.fromarray(generator.integers(0, 256, (64, 64, 3), np.uint8)).save(file, "JPEG")
        files[str(number)] = file.getvalue()
    dataset = Dataset(Item(name, name, name, label=str(int(name) % 2)) for name in files)
    spec = ExperimentSpec(runs=[MethodRun.of(preset) for preset in PRESETS])
    notice = CompileNotice()
    with event.install_listener("numba:compile", notice) if announce else nullcontext():
        evaluate(spec, dataset, files.__getitem__, workers=1)
    if notice.told:
        print("Kernels are ready.", flush=True)
