"""Turning an uploaded archive into the files that it holds."""

import posixpath
from contextlib import ExitStack
from dataclasses import replace

from django.conf import settings

from engine.errors import InputError
from engine.images.archives import open_archive
from engine.images.layouts import split_named
from engine.images.member import Member
from engine.images.paths import ARCHIVE_SUFFIXES, clean_path, is_clutter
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
    """So that `cats.zip` and `dogs.zip` become two classes, as they would if unpacked by hand."""
    suffix = next(suffix for suffix in ARCHIVE_SUFFIXES if archive_path.lower().endswith(suffix))
    folder = archive_path[: -len(suffix)]
    if all("/" in member.path or is_clutter(member.path) for member in members):
        tops = {member.path.partition("/")[0] for member in members if not is_clutter(member.path)}
        # It has a folder of its own already, or class folders that no split's name sets apart.
        if tops == {posixpath.basename(folder)} or not split_named(posixpath.basename(folder)):
            folder = posixpath.dirname(folder)
    return [replace(member, path=clean_path(f"{folder}/{member.path}")) for member in members]
