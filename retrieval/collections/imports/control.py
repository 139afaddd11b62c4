"""Starting, correcting and discarding imports, and the short way from a folder to a collection."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F

from engine.errors import InputError
from engine.images.labelling import LabelRule
from engine.images.scan import read_label_file
from engine.images.sources import open_source
from retrieval.collections.curation import create_collection
from retrieval.collections.imports.bundles import drop_spent_bundles
from retrieval.collections.imports.concluding import conclude
from retrieval.collections.imports.examining import examine_file
from retrieval.collections.imports.receiving import (
    Piece,
    Progress,
    open_import,
    receive,
    store_members,
)
from retrieval.collections.imports.report import Report, report_of
from retrieval.collections.labels import try_rule
from retrieval.collections.models import Collection, Import, IncomingFile, LabelTable
from retrieval.collections.tasks import ImportFiles
from retrieval.collections.versions import editing
from retrieval.jobs.cleanup import clean_up_soon
from retrieval.jobs.control import start

INCOMPLETE = "Only part of the file arrived. Upload it again."


def start_import(upload: Import, rule: LabelRule | None = None) -> Import:
    """Close an upload and queue its job. Asking twice starts it once."""
    with transaction.atomic():
        upload = Import.objects.select_for_update().get(pk=upload.pk)
        if not upload.is_open:
            return upload
        if not upload.file_count:
            raise InputError("No files have arrived. Upload some first.")
        upload.files.filter(received__lt=F("size"), refusal="").update(refusal=INCOMPLETE)
        sources = upload.files.exclude(role=IncomingFile.Role.LABELS)
        upload.rule = (rule or LabelRule()).model_dump()
        upload.job = start(
            ImportFiles,
            title=f"Import into {upload.collection.name}",
            owner_id=upload.collection.owner_id,
            started_by=upload.user,
            arguments={"several_sources": sources.filter(refusal="").count() > 1},
            url=upload.get_absolute_url(),
        )
        upload.save()
    return upload


def correct_labels(upload: Import, rule: LabelRule, table: LabelTable | None = None) -> Report:
    """Label the images that an import added by another rule, and bring its report up to date."""
    report = report_of(upload)
    if report is None or not report.added:
        raise InputError("This import has added no images.")
    relabelling = try_rule(upload.collection, rule, table, report.version)
    with editing(upload.collection) as edit:
        labelling = relabelling.apply(edit)
        report.record_labelling(labelling, table)
        report.count_classes(given.label for given in labelling.labels)
        upload.rule, upload.report = labelling.rule.model_dump(), report.model_dump()
        upload.save(update_fields=["rule", "report"])
    return report


@transaction.atomic
def discard_import(upload: Import) -> None:
    """Stop an import and free its space. Images that it has already added stay."""
    upload.delete()
    clean_up_soon(upload.collection.owner_id)


def import_source(
    collection: Collection,
    source: Path,
    user: Any,
    labels: Path | None = None,
    rule: LabelRule | None = None,
    on_progress: Progress | None = None,
) -> Import:
    """Copy in a folder or an archive of this machine, which workers need not see, and queue it."""
    upload = open_import(collection, user)
    try:
        _copy_in(upload, source, labels, on_progress)
        return start_import(upload, rule)
    except BaseException:
        discard_import(upload)
        raise


def collection_from_folder(
    owner: Any, name: str, source: Path, labels: Path | None = None, description: str = ""
) -> Collection:
    """Make a collection and import into it here and now.

    It writes files before their rows, so on a running site call it only from a job of the owner's.
    """
    collection = create_collection(owner, name, description)
    upload = open_import(collection, owner)
    _copy_in(upload, source, labels)
    conclude(upload, {file.pk: examine_file(upload, file) for file in upload.files.all()})
    drop_spent_bundles(upload)
    return collection


def _copy_in(
    upload: Import, source: Path, labels: Path | None, on_progress: Progress | None = None
) -> None:
    if labels:
        name, data = read_label_file(labels)
        receive(upload, [Piece(name, len(data), data, is_label_file=True)])
    with open_source(source, settings.SCRATCH_DIR) as members:
        if not members:
            raise InputError(f"{source} holds no files.")
        store_members(upload, members, "", on_progress)
