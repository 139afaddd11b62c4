"""The files of a folder or an archive, read one at a time. Nothing is extracted by its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError
from engine.images import limits
from engine.images.archives import open_archive
from engine.images.member import Member
from engine.images.paths import clean_path, is_clutter


@contextmanager
def open_source(source: Path, scratch: Path | None = None) -> Iterator[list[Member]]:
    if source.is_dir():
        yield list_folder(source)
        return
    try:
        file = source.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    with file, open_archive(file, source.name, scratch) as members:
        yield members


def list_folder(root: Path) -> list[Member]:
    members = []
    for member in _walk(root, "", frozenset()):
        members.append(member)
        limits.ENTRIES.check(len(members), "The folder")
    return members


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[Member]:
    """Links are followed, since subsets are often made of them, but never in a circle."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        yield Member.unreadable(clean_path(prefix or folder.name), f"{error.strerror}.")
        return
    for child in children:
        path = clean_path(prefix + child.name)
        if child.is_file():
            yield Member(path, child.stat().st_size, child.read_bytes)
        elif child.is_dir() and not is_clutter(path):
            yield from _walk(child, f"{path}/", ancestors | {real})
        else:
            yield Member.unreadable(path, "A broken link, or not a regular file.")
