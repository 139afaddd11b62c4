"""Real pictures for the engine's tests, from those that scikit-image ships."""

import hashlib
import io

import numpy as np
import pytest
from PIL import Image
from skimage import data

from engine.images.dataset import Dataset, Item
from engine.pipeline.workspace import Workspace
from engine.store import FolderStore


@pytest.fixture(scope="session")
def cat_photo():
    return np.ascontiguousarray(data.chelsea()[:256, :384])


def cuttings(per_class, seed=0):
    """A dataset of small pieces of three photos, and its files by hash."""
    random = np.random.default_rng(seed)
    files, items = {}, []
    for label in ("astronaut", "chelsea", "coffee"):
        photo = getattr(data, label)()
        for number in range(per_class):
            top, left = random.integers(0, 200, 2)
            file = io.BytesIO()
            Image.fromarray(photo[top : top + 64, left : left + 80]).save(file, "BMP")
            sha256 = hashlib.sha256(file.getvalue()).hexdigest()
            files[sha256] = file.getvalue()
            items.append(Item(f"{label}/{number}.bmp", sha256, sha256, label))
    return Dataset(items), files


class CountingReader:
    def __init__(self, files):
        self.files = files
        self.reads = []

    def __call__(self, sha256):
        self.reads.append(sha256)
        return self.files[sha256]


def workspace_in(folder, files):
    return Workspace(FolderStore(folder), CountingReader(files))
