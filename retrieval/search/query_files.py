"""Uploaded query images. They lie among the searcher's own temporary files, in no collection."""

import hashlib
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from engine.errors import InputError
from engine.images import limits
from engine.images.decode import decode
from retrieval.storage.files import OwnerFiles, temporary

CHECKED_SIDE = 64
QUERY_PICTURE_SIDE = 800


class MissingQuery(InputError):
    """The image that a search names is not there, or is not this user's to see."""


def keep_query(user: Any, upload: UploadedFile) -> str:
    """Check a file, and give the key under which its user can search with it for a day."""
    limits.FILE_SIZE.check(upload.size or 0, "The file")
    data = upload.read()
    decode(data, CHECKED_SIDE)
    key = hashlib.sha256(data).hexdigest()[:32]
    OwnerFiles(user.pk).save(_name(key), data)
    return key


def read_query(user: Any, key: str) -> bytes:
    try:
        if key.isalnum() and key.isascii() and len(key) == 32:
            return OwnerFiles(user.pk).read(_name(key))
    except FileNotFoundError:
        pass
    raise MissingQuery(
        "That query image is not here. Uploaded queries are kept for a day, and only for the "
        "person who uploaded them. Choose the file again."
    )


def _name(key: str) -> str:
    return temporary(f"queries/{key}")
