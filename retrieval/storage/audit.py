"""Checking that stored files are there, and are as they were written."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BufferedReader
from typing import cast

from engine.store import map_arrays
from retrieval.storage.arrays import ARRAYS
from retrieval.storage.files import OwnerFiles
from retrieval.storage.references import all_referenced

ORIGINALS = "originals/"
# The rest can be made again, and is made only when needed.
IRREPLACEABLE = (ORIGINALS, f"{ARRAYS}/uploads/")


def audit(owner_id: int) -> Iterator[tuple[str, str]]:
    """Each image and array that is in use, with "missing", "damaged" or ""."""
    files = OwnerFiles(owner_id)
    needed = {name for name in all_referenced(owner_id) if name.startswith(IRREPLACEABLE)}
    arrays = {file.name for file in files.walk(ARRAYS) if file.name.endswith(".npy")}
    names = sorted(needed | arrays)
    with ThreadPoolExecutor() as threads:
        for name, fault in zip(names, threads.map(partial(_fault, files), names), strict=True):
            if fault != "missing" or name in needed:  # a running job may have dropped its scratch
                yield f"{files.root}/{name}", fault


def _fault(files: OwnerFiles, name: str) -> str:
    try:
        if not name.startswith(ORIGINALS):
            map_arrays(files.local_path(name))
            return ""
        with files.open(name) as file:
            sha256 = hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
    except FileNotFoundError:
        return "missing"
    except (ValueError, EOFError):
        return "damaged"
    return "" if name.endswith(sha256) else "damaged"
