"""A running site whose workers a test can stop in the middle of a chosen step."""

import itertools
import os
import signal
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.site import Site, wait_until

TRAPS_CODE = Path(__file__).parents[1] / "deployment" / "traps"
PRESETS = ("color-histogram", "color-moments")


def write_images(folder, count, side=16):
    """Noise around one of three colours, in a folder for each."""
    generator = np.random.default_rng(0)
    for number in range(count):
        pixels = generator.integers(0, 200, (side, side, 3), np.uint8)
        pixels[..., number % 3] += 10
        path = folder / ["red", "green", "blue"][number % 3] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return folder


def outcome(site, experiment):
    """All that an experiment found: its images, and a digest of each run's rankings."""
    code = """
        from engine.parameters import digest_of_arrays
        from retrieval.experiments.models import Experiment

        report = Experiment.objects.get(pk=experiment).report()
        result = {run.name: digest_of_arrays(run.rankings.to_arrays()) for run in report.runs}
        result["images"] = [(item.path, item.label) for item in report.trial.dataset]
    """
    return site.python(code, experiment=experiment)


class TrappedSite(Site):
    """Each `new_owner` starts with no files, so no work is cached from an earlier test."""

    def __init__(self, folder, **variables):
        self.traps = folder / "traps"
        self.traps.mkdir(parents=True)
        quick = {"CBIR_HEARTBEAT_SECONDS": "0.25", "CBIR_SILENCE_SECONDS": "5"}
        traps = {"TRAPS": str(self.traps), "PYTHONPATH": str(TRAPS_CODE)}
        super().__init__(folder, CBIR_WARM_UP="false", **quick, **traps, **variables)
        self.numbers = itertools.count()

    def new_owner(self):
        for trap in self.traps.iterdir():
            trap.unlink()
        (self.traps / "stored").touch()
        self.owner = f"user{next(self.numbers)}"

    @property
    def files(self):
        """The folder of the owner's files."""
        code = """
            from django.contrib.auth.models import User
            result = User.objects.get(username=name).pk
        """
        return self.data_dir / "files" / "owners" / str(self.python(code, name=self.owner))

    def pause_in(self, folder, after):
        """Hold the next worker that is about to store a file in a folder that has `after`."""
        self._set("pause", f"/{folder}/ {after}")

    def poison(self, path_end):
        """Kill every worker that reads or stores this file."""
        self._set("poison", path_end)

    def paused_worker(self):
        """Wait until a worker is held, and return its process id."""
        paused = wait_until(lambda: list(self.traps.glob("paused-*")), "a worker to be held")
        return int(paused[0].name.removeprefix("paused-"))

    def resume(self):
        for paused in self.traps.glob("paused-*"):
            paused.unlink()

    def kill_paused_worker(self):
        worker = self.paused_worker()
        os.kill(worker, signal.SIGKILL)
        (self.traps / f"paused-{worker}").unlink()

    def freeze(self, worker):
        """Stop a worker's heartbeat too, at a moment when it holds no lock in the database."""
        self.python(
            """
            import os, signal
            from django.db import transaction
            from retrieval.jobs.models import Worker

            with transaction.atomic():
                list(Worker.objects.select_for_update())
                os.kill(worker, signal.SIGSTOP)
        """,
            worker=worker,
        )

    def stored(self, folder):
        """A (process id, path) for each time that a worker stored a file in a folder."""
        lines = (self.traps / "stored").read_text().splitlines()
        return [tuple(line.split(" ", 1)) for line in lines if f"/{folder}/" in line]

    def stored_again(self, folder):
        return sum(count - 1 for count in Counter(p for _, p in self.stored(folder)).values())

    def _set(self, name, text):
        (self.traps / "new").write_text(text)
        (self.traps / "new").rename(self.traps / name)
