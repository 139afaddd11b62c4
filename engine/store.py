"""Write-once files of named arrays."""

import uuid
from pathlib import Path
from typing import IO, Protocol

import numpy as np

from engine.arrays import Arrays


class LostArrays(LookupError):
    """A stored file is missing, or was damaged and has been dropped. It can be made again."""


class Store(Protocol):
    """Where the pipeline keeps its work. Names look like `descriptors/KEY/SHARD`."""

    def save(self, name: str, arrays: Arrays) -> None:
        """Store arrays so that readers see all of them or none."""

    def load(self, name: str) -> Arrays:
        """Give read-only arrays, or raise `LostArrays`."""

    def names(self, folder: str) -> list[str]:
        """The full names of the files directly in a folder, sorted."""

    def delete(self, name: str) -> None: ...


def write_arrays(file: IO[bytes], arrays: Arrays) -> None:
    """Write one `.npy` record with a field for each array. Unlike `.npz`, it can be mapped."""
    # Widest items first, so that every field is aligned without padding.
    names = sorted(arrays, key=lambda name: -arrays[name].dtype.alignment)
    record = np.empty(1, [(name, arrays[name].dtype, arrays[name].shape) for name in names])
    for name in names:
        record[name][0] = arrays[name]
    np.save(file, record, allow_pickle=False)


def map_arrays(path: Path) -> Arrays:
    record = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    return {name: record[name][0, ...] for name in record.dtype.names or ()}


class FolderStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, name: str) -> Path:
        return self.root / f"{name}.npy"

    def save(self, name: str, arrays: Arrays) -> None:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                write_arrays(file, arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def load(self, name: str) -> Arrays:
        try:
            return map_arrays(self.path(name))
        except FileNotFoundError as error:
            raise LostArrays(name) from error
        except (ValueError, EOFError) as error:
            self.delete(name)
            raise LostArrays(name) from error

    def names(self, folder: str) -> list[str]:
        return sorted(f"{folder}/{path.stem}" for path in (self.root / folder).glob("*.npy"))

    def delete(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)
