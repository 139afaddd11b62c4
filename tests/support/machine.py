"""What the machine may lack, and waiting for things to happen on it."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest


def missing(reason):
    """Skip the test. Under CI nothing may be skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(*programs):
    """The path of the first of these programs that is installed."""
    paths = [path for path in map(shutil.which, programs) if path]
    if not paths:
        missing(f"needs {' or '.join(programs)} on PATH")
    return paths[0]


@pytest.fixture(name="require", scope="session")
def require_fixture():
    return require


@pytest.fixture(scope="session")
def datasets():
    folder = os.environ.get("CBIR_DATASETS", "")
    if not (folder and Path(folder).is_dir()):
        missing("needs CBIR_DATASETS to name the folder of public image sets")
    return Path(folder).resolve()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=180):
    """Return the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what} after {seconds} s"
        time.sleep(0.05)
    return value
