"""Clearing what each machine keeps for itself: scratch files, and its copies of files on S3."""

import time
from itertools import accumulate

from django.conf import settings

from retrieval.storage.backends import FolderBackend

KEPT_SECONDS = 24 * 3600


def clear_local_files() -> None:
    disk = FolderBackend(settings.DATA_DIR)
    cutoff = time.time() - KEPT_SECONDS
    for file in disk.walk(settings.SCRATCH_DIR.name):
        if file.modified < cutoff:
            disk.delete(file.name)

    cached = sorted(disk.walk(settings.CACHE_DIR.name), key=lambda file: -file.modified)
    for file, total in zip(cached, accumulate(file.size for file in cached), strict=True):
        if file.modified < cutoff or total > settings.CACHE_BYTES:
            disk.delete(file.name)
