"""A full disk, told to the user in the same words by requests and by jobs."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import InputError

DISK_FULL = "The disk is full. Free some space, or delete what you no longer need, then retry."


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise InputError(DISK_FULL) from error
        raise
