from engine.pipeline.workspace import Workspace

from retrieval.storage.arrays import ArrayStore
from retrieval.storage.files import OwnerFiles, original


def workspace(owner_id: int) -> Workspace:
    """Where the engine finds an owner's images and keeps its work."""
    files = OwnerFiles(owner_id)
    return Workspace(ArrayStore(owner_id), lambda sha256: files.read(original(sha256)))
