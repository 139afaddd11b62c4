"""What every benchmark is made of.

A benchmark is a module of this package with `measure(bench) -> Iterator[Figure]`.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Bench:
    datasets: Path  # holds wang/, caltech6/ and corel-2k/
    scratch: Path  # removed at the end
    quick: bool  # tiny inputs, only to see that the benchmark runs

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def photos(self, dataset: str = "wang", count: int | None = None) -> list[Path]:
        """All of a dataset's files, or `count` of them evenly spaced."""
        paths = sorted(path for path in (self.datasets / dataset).rglob("*") if path.is_file())
        count = min(count or len(paths), len(paths))
        return [paths[number * len(paths) // count] for number in range(count)]

    def wang(self) -> Path:
        """WANG's folder, or in a quick run a tenth of it."""
        if not self.quick:
            return self.datasets / "wang"
        folder = self.scratch / "wang"
        for photo in self.photos(count=100):
            (folder / photo.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / photo.parent.name / photo.name).write_bytes(photo.read_bytes())
        return folder


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    unit: str  # "×", "%", "ms", "s", "MB"…
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""  # the timings behind a ratio

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return not (too_low or too_high)


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of a few tries, which is the one least disturbed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_cbir(*arguments: object) -> Usage:
    """Run the command line in a process of its own, as a user would."""
    command = [str(Path(sys.executable).with_name("cbir")), *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        messages = child.stderr and child.stderr.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed:\n{messages}")
    wall = time.perf_counter() - start
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
