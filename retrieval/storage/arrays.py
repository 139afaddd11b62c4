"""The engine's store of arrays, kept among an owner's files."""

from pathlib import PurePosixPath

from engine.arrays import Arrays
from engine.store import LostArrays, map_arrays, write_arrays
from retrieval.storage.files import OwnerFiles

ARRAYS = "arrays"


def array_file(name: str) -> str:
    """The owner's file that holds the arrays which the engine knows by this name."""
    return f"{ARRAYS}/{name}.npy"


class ArrayStore:
    def __init__(self, owner_id: int) -> None:
        self.files = OwnerFiles(owner_id)

    def save(self, name: str, arrays: Arrays) -> None:
        with self.files.writing(array_file(name)) as file:
            write_arrays(file, arrays)

    def load(self, name: str) -> Arrays:
        try:
            return map_arrays(self.files.local_path(array_file(name)))
        except FileNotFoundError as error:
            raise LostArrays(name) from error
        except (ValueError, EOFError) as error:
            self.delete(name)
            raise LostArrays(name) from error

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
