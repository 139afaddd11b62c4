"""The engine's store of arrays, kept among an owner's files."""

from pathlib import Path, PurePosixPath

from engine.arrays import Arrays
from engine.store import FolderStore, write_arrays
from retrieval.storage.files import OwnerFiles

ARRAYS = "arrays"


def array_file(name: str) -> str:
    """The owner's file that holds the arrays which the engine knows by this name."""
    return f"{ARRAYS}/{name}.npy"


class ArrayStore(FolderStore):
    """Maps files as a folder's store does, wherever they are kept."""

    def __init__(self, owner_id: int) -> None:
        self.files = OwnerFiles(owner_id)

    def path(self, name: str) -> Path:
        return self.files.local_path(array_file(name))

    def save(self, name: str, arrays: Arrays) -> None:
        with self.files.writing(array_file(name)) as file:
            write_arrays(file, arrays)

    def names(self, folder: str) -> list[str]:
        parent = PurePosixPath(ARRAYS, folder)
        paths = (PurePosixPath(file.name) for file in self.files.walk(str(parent)))
        return sorted(
            f"{folder}/{path.stem}"
            for path in paths
            if path.parent == parent and path.suffix == ".npy"
        )

    def delete(self, name: str) -> None:
        self.files.delete(array_file(name))
