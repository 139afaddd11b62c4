"""One file of a folder or an archive."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from engine.images import limits
from engine.images.decode import UnreadableImage

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    size: int
    load: Callable[[], bytes]
    raw_path: bytes | None = None  # the name as stored, where its encoding had to be guessed

    @classmethod
    def unreadable(cls, path: str, reason: str) -> Self:
        def refuse() -> bytes:
            raise UnreadableImage(reason)

        return cls(path, 0, refuse)

    def read(self) -> bytes:
        """The file's bytes, or `UnreadableImage` with the reason. Safe across threads."""
        try:
            limits.FILE_SIZE.check(self.size, "The file")
            return self.load()
        except limits.OverLimit as error:
            raise UnreadableImage(str(error)) from error
        except (OSError, *DAMAGE) as error:
            reason = getattr(error, "strerror", None) or error
            raise UnreadableImage(f"The file cannot be read: {reason}.") from error
