"""Applying a label rule to images that are already in a collection."""

import hashlib
from collections.abc import Sequence

from django.db.models import QuerySet

from engine.errors import InputError
from engine.images.archives import decode_path
from engine.images.labelling import LabelFile, Labelling, LabelRule
from engine.images.labels import label_images
from engine.images.paths import clean_path, unused_path
from retrieval.collections.disk import explaining_a_full_disk
from retrieval.collections.models import Collection, Entry, LabelTable
from retrieval.collections.versions import Edit, Record, editing, records
from retrieval.storage.files import OwnerFiles, original


def add_label_table(collection: Collection, file: LabelFile) -> LabelTable:
    sha256 = hashlib.sha256(file.data).hexdigest()
    table = collection.label_tables.create(name=clean_path(file.name), sha256=sha256)
    try:
        with explaining_a_full_disk():
            OwnerFiles(collection.owner_id).save(original(sha256), file.data)
    except InputError:
        table.delete()
        raise
    return table


def preview_rule(
    before: dict[int, Record], rule: LabelRule, table: LabelTable | None, keep_others: bool
) -> tuple[dict[int, Record], Labelling]:
    """Entries as the rule would leave them.

    With `keep_others`, an image to which the rule gives no class keeps the labels that it has.
    """
    images = with_name_encoding(list(before.values()), rule.name_encoding)
    file = table.read() if table else None
    labelling = label_images([image.path for image in images], rule, file)
    return dict(zip(before, relabelled(images, labelling, keep_others), strict=True)), labelling


def relabel_by_rule(
    collection: Collection,
    rule: LabelRule,
    table: LabelTable | None = None,
    batch: int | None = None,
    keep_others: bool = False,
) -> Labelling:
    """Label all images afresh, or only those of the import that made version `batch`."""
    with editing(collection) as edit:
        return apply_rule(edit, entries_of_batch(collection, batch), rule, table, keep_others)


def entries_of_batch(collection: Collection, batch: int | None) -> QuerySet[Entry]:
    entries = collection.current_entries()
    return entries if batch is None else entries.filter(batch=batch)


def apply_rule(
    edit: Edit,
    entries: QuerySet[Entry],
    rule: LabelRule,
    table: LabelTable | None,
    keep_others: bool,
) -> Labelling:
    before = records(entries)
    after, labelling = preview_rule(before, rule, table, keep_others)
    changed = {pk: record for pk, record in after.items() if record != before[pk]}
    edit.remove(changed)
    taken = set(edit.collection.current_entries().values_list("path", flat=True))
    for pk, record in changed.items():  # Another encoding may give a name that is in use.
        changed[pk] = record._replace(path=unused_path(record.path, taken))
        taken.add(changed[pk].path)
    edit.add(changed.values())
    edit.note = f"Took classes from {labelling.origin}" if labelling.origin else "Cleared classes"
    return labelling


def with_name_encoding(images: list[Record], encoding: str) -> list[Record]:
    def renamed(image: Record) -> Record:
        if not (encoding and image.raw_path):
            return image
        inner = decode_path(bytes(image.raw_path), encoding)
        outer = image.path.split("/")[: -len(inner.split("/"))]  # the archive's own folder
        return image._replace(path="/".join([*outer, inner]))

    return list(map(renamed, images))


def relabelled(
    images: Sequence[Record], labelling: Labelling, keep_others: bool = False
) -> list[Record]:
    """Splits and further columns that the rule says nothing of stay as they are."""
    return [
        image._replace(
            label=given.label or (image.label if keep_others else ""),
            split=given.split or image.split,
            extra=image.extra | given.extra,
        )
        for image, given in zip(images, labelling.labels, strict=True)
    ]
