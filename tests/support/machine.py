"""What the machine may lack, and waiting for things to happen on it."""

import os
import shutil
from pathlib import Path

import pytest

from benchmarks.site import free_port, wait_until

__all__ = ["free_port", "missing", "require", "wait_until"]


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
