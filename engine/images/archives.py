"""List zip and tar archives, within the limits and without holding them in memory."""

import bz2
import gzip
import io
import lzma
import posixpath
import stat
import struct
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from engine.errors import InputError
from engine.images import limits
from engine.images.member import DAMAGE, Member
from engine.images.paths import clean_path, decode_path, is_clutter
from engine.images.stored_names import utf8_name, with_guessed_names

DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ZIP_ENCRYPTED, ZIP_UTF8 = 0x1, 0x800
ZIP_UNICODE_PATH = 0x7075
LONG_ZIP_ENTRY = 500
LONGEST_TAR_HEADER = 2**24
LINK = "A link to a file that is not in the archive."


@contextmanager
def open_archive(file: IO[bytes], name: str, scratch: Path | None = None) -> Iterator[list[Member]]:
    """The files of a seekable archive. A compressed tar is first inflated into `scratch`."""
    with ExitStack() as stack:
        magic = file.read(2)
        file.seek(0)
        try:
            if magic == b"PK" and not _is_plain_tar(file):
                members = _list_zip(stack.enter_context(_open_zip(file, name)), name)
            elif magic in DECOMPRESSORS and not _is_plain_tar(file):
                copy = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                members = _list_tar(DECOMPRESSORS[magic](file), name, copy)
            else:
                members = _list_tar(file, name)
        except (*DAMAGE, OSError, NotImplementedError, UnicodeDecodeError) as error:
            if getattr(error, "errno", None):  # the machine's trouble, such as a full disk
                raise
            raise InputError(
                f"{name} is damaged or incomplete, or is not a zip or tar archive ({error}). "
                "Pack the images again as a zip, or give their folder."
            ) from error
        yield with_guessed_names(members)


def unpacked_size(zipped: bytes) -> int:
    """For formats that are zips inside, such as xlsx and npz."""
    return sum(info.file_size for info in zipfile.ZipFile(io.BytesIO(zipped)).infolist())


def _is_plain_tar(file: IO[bytes]) -> bool:
    """A tar begins with a file's name, which can look like another format's signature."""
    header = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    return header[257:262] == b"ustar"


def _open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    # ZipFile reads the whole directory into memory, so ask its length first.
    if end := zipfile._EndRecData(file):  # type: ignore[attr-defined]
        entries, directory_bytes = end[4:6]
        limits.ENTRIES.check(max(entries, directory_bytes // LONG_ZIP_ENTRY), name)
    return zipfile.ZipFile(file)


def _list_zip(archive: zipfile.ZipFile, name: str) -> list[Member]:
    entries = [info for info in archive.infolist() if not info.filename.endswith(("/", "\\"))]
    limits.ENTRIES.check(len(entries), name)
    limits.UNPACKED_SIZE.check(sum(info.file_size for info in entries), f"Unpacked, {name}")
    for info in entries:
        if info.flag_bits & ZIP_ENCRYPTED:
            raise InputError(
                f"{name} is protected by a password. Unpack it, and import the folder."
            )
        if info.compress_type not in ZIP_METHODS:
            method = zipfile.compressor_names.get(info.compress_type, "an unknown method")  # type: ignore[attr-defined]
            raise InputError(
                f"{name} is compressed with {method.capitalize()}, which cannot be read here. "
                "Unpack it and import the folder, or zip it again with Deflate."
            )
    lock = threading.Lock()

    def load(info: zipfile.ZipInfo, count: int) -> bytes:
        with lock, archive.open(info) as entry:
            return entry.read(count)

    members = []
    for info in entries:
        path, raw_path = _zip_name(info)
        if stat.S_ISLNK(info.external_attr >> 16):
            members.append(Member.unreadable(path, "A link. Links in a zip are not followed."))
        else:
            members.append(Member(path, info.file_size, partial(load, info), raw_path))
    return members


def _zip_name(info: zipfile.ZipInfo) -> tuple[str, bytes | None]:
    """An entry's path, and its stored bytes if the zip does not say what they mean."""
    if info.flag_bits & ZIP_UTF8:
        return clean_path(info.orig_filename), None
    stored, extra = info.orig_filename.encode("cp437"), info.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == ZIP_UNICODE_PATH and extra[5:9] == struct.pack("<I", zlib.crc32(stored)):
            return decode_path(extra[9 : 4 + size], "utf_8"), None
        extra = extra[4 + size :]
    return clean_path(info.orig_filename), None if stored.isascii() else stored


class _TarInfo(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses. It would read a header of any length into memory."""
        if self.size < 0 or (self.size > LONGEST_TAR_HEADER and not self.isreg()):
            raise tarfile.ReadError("a header has an impossible length")
        return super()._proc_member(archive)  # type: ignore[misc]


def _list_tar(file: IO[bytes], name: str, copy: IO[bytes] | None = None) -> list[Member]:
    """With `copy`, the stream is slow to seek in, so its files are read from there instead."""
    lock, readable = threading.Lock(), copy or file

    def load(offset: int, count: int) -> bytes:
        with lock:
            readable.seek(offset)
            return readable.read(count)

    members: list[Member] = []
    links: list[tuple[str, str]] = []
    unpacked = 0
    with tarfile.open(fileobj=file, mode="r:", encoding="utf_8", tarinfo=_TarInfo) as archive:
        for count, info in enumerate(archive, 1):
            unpacked += info.size
            limits.ENTRIES.check(count, name)
            limits.UNPACKED_SIZE.check(unpacked, f"Unpacked, {name}")
            path, raw_path = utf8_name(info.name.encode("utf_8", "surrogateescape"))
            if info.islnk() or info.issym():
                folder = posixpath.dirname(info.name) if info.issym() else ""
                links.append((path, posixpath.normpath(posixpath.join(folder, info.linkname))))
            elif info.issparse():
                members.append(Member.unreadable(path, "Pack it again without tar's --sparse."))
            elif info.isreg():
                offset = info.offset_data
                if copy and info.size <= limits.FILE_SIZE.most and not is_clutter(path):
                    offset = copy.tell()
                    tarfile.copyfileobj(file, copy, info.size, tarfile.ReadError)  # type: ignore[attr-defined]
                members.append(Member(path, info.size, partial(load, offset), raw_path))
        # tarfile takes a cut or a damaged header for the end, which is a run of zeros.
        if file.tell() < archive.offset + tarfile.BLOCKSIZE or any(file.read(2**16)):
            raise tarfile.ReadError("it breaks off")
    by_path = {member.path: member for member in members}
    return members + [
        replace(by_path[target], path=path, raw_path=None)
        if target in by_path
        else Member.unreadable(path, LINK)
        for path, target in links
    ]
