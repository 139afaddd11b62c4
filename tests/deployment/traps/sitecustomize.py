"""Lets a test watch and stop real workers at chosen points, with no hook in the product.

Python loads this in each process that has this folder on its path. The files in $TRAPS say what
to do when a worker reads or stores a file.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

TRAPS = Path(os.environ["TRAPS"])


def trap(name):
    with suppress(FileNotFoundError):
        return (TRAPS / name).read_text()
    return None


def crash_if_poisoned(path):
    if (poison := trap("poison")) and path.endswith(poison):
        os.kill(os.getpid(), signal.SIGKILL)


def before_storing(path):
    crash_if_poisoned(path)
    if pause := trap("pause"):
        folder, after = pause.split()
        if folder in path and trap("stored").count(folder) >= int(after):
            wait_if_first()
    with (TRAPS / "stored").open("a") as stored:
        stored.write(f"{os.getpid()} {path}\n")


def wait_if_first():
    paused = TRAPS / f"paused-{os.getpid()}"
    with suppress(FileNotFoundError):
        (TRAPS / "pause").rename(paused)
    while paused.exists():
        time.sleep(0.02)


def watch(event, arguments):
    if event == "os.rename" and "/files/owners/" in str(arguments[1]):
        before_storing(str(arguments[1]))
    elif event == "open" and "/files/owners/" in str(arguments[0]):
        crash_if_poisoned(str(arguments[0]))


if "cbirsite.launcher.worker_process" in sys.orig_argv:
    sys.addaudithook(watch)
