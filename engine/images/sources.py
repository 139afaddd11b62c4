"""The files of a folder or an archive, read one at a time. Nothing is extracted by its name."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from engine.errors import InputError
from engine.images import limits
from engine.images.archives import open_archive
from engine.images.member import Member
from engine.images.paths import clean_path, is_clutter
from engine.images.stored_names import utf8_name, with_guessed_names


@contextmanager
def open_source(source: Path, scratch: Path | None = None) -> Iterator[list[Member]]:
    if source.is_dir():
        yield _list_folder(source)
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(source.open("rb"))
            members = stack.enter_context(open_archive(file, source.name, scratch))
        except OSError as error:
            raise InputError(f"Cannot open {source}: {error.strerror}.") from error
        yield members


def _list_folder(root: Path) -> list[Member]:
    members = []
    for member in _walk(root, root, frozenset()):
        members.append(member)
        limits.ENTRIES.check(len(members), "The folder")
    return with_guessed_names(members)


def _walk(folder: Path, root: Path, ancestors: frozenset[Path]) -> Iterator[Member]:
    """Links are followed, since subsets are often made of them, but never in a circle."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        name = folder.name if folder == root else str(folder.relative_to(root))
        yield Member.unreadable(clean_path(name), f"{error.strerror}.")
        return
    for child in children:
        path, raw_path = utf8_name(os.fsencode(child.relative_to(root)))
        if os.path.isfile(child):  # noqa: PTH113 (Path.is_file raises where it may not look)
            yield Member(path, child.stat().st_size, partial(_load, child), raw_path)
        elif os.path.isdir(child) and not is_clutter(path):  # noqa: PTH112
            yield from _walk(child, root, ancestors | {real})
        else:
            yield Member.unreadable(path, "It is a broken link, or cannot be opened.")


def _load(file: Path, count: int) -> bytes:
    with file.open("rb") as opened:
        return opened.read(count)
