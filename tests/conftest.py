"""Sets Django up on a data folder of its own. Each module of tests/support is a plugin."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import django
import pytest

from cbirsite.cli import use_one_blas_thread

# No setting of the developer's may lead the tests to a real site.
for name in [name for name in os.environ if name.startswith("CBIR_") and name != "CBIR_DATASETS"]:
    del os.environ[name]
os.environ["CBIR_DATA_DIR"] = tempfile.mkdtemp(prefix="cbir-tests-")
os.environ["DJANGO_SETTINGS_MODULE"] = "cbirsite.settings"
atexit.register(shutil.rmtree, os.environ["CBIR_DATA_DIR"], ignore_errors=True)
use_one_blas_thread()
django.setup()
pytest.register_assert_rewrite("tests.support")

pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).parent.glob("support/[!_]*.py"))
]


@pytest.fixture(autouse=True)
def data_folder(settings, tmp_path_factory, monkeypatch):
    """Ids repeat from test to test, so each test has its own files."""
    folder = tmp_path_factory.mktemp("data")
    # A command that opens the site points this at the data folder, where other users cannot go.
    monkeypatch.setattr(tempfile, "tempdir", tempfile.gettempdir())
    settings.DATA_DIR = folder
    settings.SCRATCH_DIR = folder / "scratch"
    settings.SCRATCH_DIR.mkdir()
    settings.CACHE_DIR = folder / "cache"
    files = {**settings.STORAGES["default"], "OPTIONS": {"location": folder / "files"}}
    settings.STORAGES = {**settings.STORAGES, "default": files}
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return folder
