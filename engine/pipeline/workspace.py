"""Where the pipeline reads images and keeps its work."""

from dataclasses import dataclass

from engine.arrays import Arrays
from engine.images.dataset import ReadImage
from engine.parameters import digest_of_arrays
from engine.store import Store


@dataclass(frozen=True)
class Workspace:
    store: Store
    read_image: ReadImage


def store_upload(store: Store, run: Arrays) -> str:
    """Keep a run that `read_run` has read, and give the name for its `UploadedRun`."""
    name = upload_name(run)
    store.save(name, run)
    return name


def upload_name(run: Arrays) -> str:
    return f"uploads/{digest_of_arrays(run)}"
