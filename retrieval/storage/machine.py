"""Clearing what each machine keeps for itself: scratch files, and its copies of files on S3."""

import os
import shutil
import time
from contextlib import suppress
from itertools import accumulate

from django.conf import settings

from retrieval.storage.backends import FolderBackend

KEPT_SECONDS = 24 * 3600


def clear_local_files() -> None:
    cutoff = time.time() - KEPT_SECONDS
    for path in settings.SCRATCH_DIR.glob("*"):
        with suppress(FileNotFoundError):  # its maker was quicker
            if path.stat().st_mtime < cutoff:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)

    disk = FolderBackend(settings.DATA_DIR)
    cached = sorted(disk.walk(settings.CACHE_DIR.name), key=lambda file: -file.modified)
    for file, total in zip(cached, accumulate(file.size for file in cached), strict=True):
        if file.modified < cutoff or total > settings.CACHE_BYTES:
            disk.delete(file.name)
