import json

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from engine.errors import InputError
from retrieval.storage import formats
from retrieval.storage.files import OwnerFiles
from retrieval.storage.models import Installation


@pytest.fixture
def marker(db, data_folder):
    formats.pair_if_new()
    formats.refuse_newer_site()
    formats.check_pairing()
    return data_folder / "files" / formats.MARKER


def test_files_of_a_newer_format_are_refused(marker):
    marker.write_text(json.dumps({"format": formats.FORMAT + 1}))

    with pytest.raises(InputError, match="newer release"):
        formats.refuse_newer_site()


def test_a_database_of_a_newer_release_is_refused(marker):
    MigrationRecorder(connection).record_applied("jobs", "9999_from_the_future")

    with pytest.raises(InputError, match="newer release"):
        formats.refuse_newer_site()


def test_a_new_database_does_not_adopt_the_files_of_another(marker):
    OwnerFiles(1).save("precious", b"")
    Installation.objects.all().delete()

    formats.pair_if_new()

    with pytest.raises(InputError, match="do not belong together"):
        formats.check_pairing()


def test_a_database_is_not_opened_without_its_files(marker):
    marker.unlink()

    formats.pair_if_new()

    with pytest.raises(InputError, match="shared volume"):
        formats.check_pairing()
