"""Applying a label rule to images that are already in a collection."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from engine.errors import InputError
from engine.images.labelling import LabelFile, Labelling, LabelRule
from engine.images.labels import label_images
from engine.images.paths import clean_path, decode_path, unused_path
from retrieval.collections.models import Collection, Entry, LabelTable
from retrieval.collections.versions import Edit, Record, editing, records
from retrieval.storage.disk import explaining_a_full_disk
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


@dataclass(frozen=True)
class Relabelling:
    """What a rule would do. It takes seconds for many images, so it is found before any lock."""

    rule: LabelRule
    table: LabelTable | None
    batch: int | None
    keep_others: bool
    version: int
    after: dict[int, Record]
    changed: list[int]
    labelling: Labelling

    def apply(self, edit: Edit) -> Labelling:
        if edit.number != self.version + 1:  # Another edit came in between.
            again = try_rule(edit.collection, self.rule, self.table, self.batch, self.keep_others)
            return again.apply(edit)
        edit.remove(self.changed)
        taken = set(edit.collection.current_entries().values_list("path", flat=True))
        added = [self.after[pk] for pk in self.changed]
        for position, record in enumerate(added):
            if record.path in taken:  # Another encoding may give a name that is in use.
                added[position] = record._replace(path=unused_path(record.path, taken))
            taken.add(added[position].path)
        edit.add(added)
        origin = self.labelling.origin
        edit.note = f"Took classes from {origin}" if origin else "Cleared classes"
        return self.labelling


def try_rule(
    collection: Collection,
    rule: LabelRule,
    table: LabelTable | None = None,
    batch: int | None = None,
    keep_others: bool = False,
) -> Relabelling:
    """For all images, or only those of the import that made version `batch`.

    With `keep_others`, an image to which the rule gives no class keeps the one that it has.
    """
    version = collection.versions.latest("number").number
    before = records(entries_of_batch(collection, batch))
    images = with_name_encoding(list(before.values()), rule.name_encoding)
    file = table.read() if table else None
    labelling = label_images([image.path for image in images], rule, file)
    after = dict(zip(before, relabelled(images, labelling, keep_others), strict=True))
    changed = [pk for pk, record in after.items() if record != before[pk]]
    return Relabelling(rule, table, batch, keep_others, version, after, changed, labelling)


def relabel_by_rule(
    collection: Collection, rule: LabelRule, table: LabelTable | None, keep_others: bool
) -> None:
    relabelling = try_rule(collection, rule, table, keep_others=keep_others)
    with editing(collection) as edit:
        relabelling.apply(edit)


def entries_of_batch(collection: Collection, batch: int | None) -> QuerySet[Entry]:
    entries = collection.current_entries()
    return entries if batch is None else entries.filter(batch=batch)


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
