"""Refusing data that a newer release wrote, and files that belong to another database."""

import json
from collections.abc import Iterable
from typing import Any

from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from engine.errors import InputError
from retrieval.storage.backends import backend
from retrieval.storage.files import OWNERS
from retrieval.storage.models import Installation

FORMAT = 1  # of the files' layout, of stored arrays and of backups
MARKER = "format.json"


def refuse_newer(what: str, version: int, migrations: Iterable[tuple[str, str]]) -> None:
    known = MigrationLoader(None).disk_migrations
    if version > FORMAT or any(migration not in known for migration in migrations):
        raise InputError(
            f"{what} was written by a newer release of CBIR Workbench. Upgrade this one. "
            "Nothing has been changed."
        )


def refuse_newer_site() -> None:
    applied = MigrationLoader(connection).applied_migrations
    refuse_newer("This site's data", _read_marker().get("format", FORMAT), applied)


@transaction.atomic
def pair_if_new() -> None:
    """Tie a new database to an empty place for files."""
    if not Installation.objects.exists() and not any(backend().walk(OWNERS)):
        _write_marker(Installation.objects.create(pk=1))


def check_pairing() -> None:
    """With the wrong database, a clean-up would find every file unused, and remove it."""
    installation = Installation.objects.first()
    if installation is None or _read_marker().get("installation") != str(installation.key):
        raise InputError(
            "The stored files and the database do not belong together. Check that "
            "CBIR_DATABASE_URL goes with CBIR_DATA_DIR or CBIR_S3_BUCKET, and that a shared volume "
            "is mounted. To move a site, use `cbir backup`, then `cbir restore` into an empty one."
        )


def _write_marker(installation: Installation) -> None:
    with backend().writing(MARKER) as file:
        file.write(json.dumps({"format": FORMAT, "installation": str(installation.key)}).encode())


def _read_marker() -> dict[str, Any]:
    try:
        with backend().open(MARKER) as file:
            return json.load(file)
    except FileNotFoundError:
        return {}
