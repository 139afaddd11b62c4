from engine.errors import InputError
from engine.pipeline.workspace import Workspace
from retrieval.storage.arrays import ArrayStore
from retrieval.storage.files import OwnerFiles, original


def workspace(owner_id: int) -> Workspace:
    """Where the engine finds an owner's images and keeps its work."""

    def read_image(sha256: str) -> bytes:
        try:
            return OwnerFiles(owner_id).read(original(sha256))
        except FileNotFoundError as error:
            raise InputError(
                "An image is missing from the site's storage. `cbir verify` names it. "
                "Restore it from a backup, or remove it from the collection."
            ) from error

    return Workspace(ArrayStore(owner_id), read_image)
