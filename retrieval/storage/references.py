"""Which files are still needed, and the removal of the rest.

An app that stores files has a `references.py` with `referenced_files(owner_id)`, which yields
their names. A name that ends in a slash stands for a whole folder. A job may write files first
and record them later. A request must write the row first, or use `files.temporary`.

The module may also have `drop_abandoned(owner_id)`, to delete rows that have gone unused for long.
"""

import time
from collections.abc import Iterable
from importlib import import_module
from pathlib import PurePosixPath
from types import ModuleType

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from retrieval.storage.backends import StoredFile, backend
from retrieval.storage.files import OwnerFiles

# Seconds for which a file is kept although nothing refers to it, by folder.
GRACE = {
    "temporary/": 24 * 3600,
    "arrays/uploads/": 3600,  # saved by a form, just before its experiment is
}


def _app_modules() -> list[ModuleType]:
    return [
        import_module(f"{app.name}.references")
        for app in apps.get_app_configs()
        if app.label != "storage" and module_has_submodule(app.module, "references")
    ]


def all_referenced(owner_id: int) -> set[str]:
    return {name for module in _app_modules() for name in module.referenced_files(owner_id)}


def drop_abandoned(owner_id: int) -> None:
    for module in _app_modules():
        if hasattr(module, "drop_abandoned"):
            module.drop_abandoned(owner_id)


def remove_unreferenced(owner_id: int) -> None:
    """Call this only while the owner has no job under way, as `jobs.cleanup` does."""
    files = OwnerFiles(owner_id)
    stored = list(files.walk())  # first, so that each of these already has its row
    for file in unreferenced(stored, all_referenced(owner_id)):
        files.delete(file.name)
    backend().tidy(files.root)


def unreferenced(stored: Iterable[StoredFile], referenced: set[str]) -> list[StoredFile]:
    def is_kept(file: StoredFile) -> bool:
        grace = next((GRACE[folder] for folder in GRACE if file.name.startswith(folder)), None)
        return (
            file.name in referenced
            or (grace is not None and time.time() - file.modified < grace)
            or any(f"{folder}/" in referenced for folder in PurePosixPath(file.name).parents)
        )

    return [file for file in stored if not is_kept(file)]
