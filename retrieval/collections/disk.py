"""A full disk, met while answering a request. Jobs have their own account of it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import InputError


@contextmanager
def explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError("The disk is full. Free some space, then try again.") from error
