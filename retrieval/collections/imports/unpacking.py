"""Turning an uploaded archive into the files that it holds."""

import posixpath
from contextlib import ExitStack
from dataclasses import replace

from django.conf import settings

from engine.errors import InputError
from engine.images.archives import open_archive
from engine.images.layouts import split_named
from engine.images.member import Member
from engine.images.paths import (
    IMAGE_SUFFIXES,
    clean_path,
    has_suffix,
    is_clutter,
    without_archive_suffix,
)
from retrieval.collections.imports.bundles import open_incoming
from retrieval.collections.imports.receiving import store_members
from retrieval.collections.models import Import, IncomingFile


def unpack(upload: Import, archive: IncomingFile, among_others: bool) -> None:
    """Replace an archive by its files, or give it a refusal."""
    with open_incoming(upload, archive) as file:
        listing = open_archive(file, posixpath.basename(archive.path), settings.SCRATCH_DIR)
        with ExitStack() as stack:
            try:
                members = stack.enter_context(listing)
            except InputError as error:
                upload.files.filter(pk=archive.pk).update(refusal=str(error), pieces=[])
                return
            if among_others:
                members = _in_own_folder(archive.path, members)
            store_members(upload, members, source=str(archive.pk))
    archive.delete()


def _in_own_folder(archive_path: str, members: list[Member]) -> list[Member]:
    """`cat.zip` of loose images is a class, and `test.zip` a split. `part2.zip` is neither."""
    parent, name = posixpath.split(without_archive_suffix(archive_path))
    paths = [member.path for member in members if not is_clutter(member.path)]
    is_loose = any("/" not in path and has_suffix(path, IMAGE_SUFFIXES) for path in paths)
    has_own_folder = all(path.startswith(f"{name}/") for path in paths)
    name_matters = is_loose or (split_named(name) and not has_own_folder)
    folder = posixpath.join(parent, name) if name_matters else parent
    return [replace(member, path=clean_path(f"{folder}/{member.path}")) for member in members]
