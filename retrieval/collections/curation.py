"""Creating, editing and deleting collections."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db import router, transaction
from django.db.models import Model, QuerySet
from django.db.models.deletion import Collector

from engine.errors import InputError
from engine.images.label_file import LONGEST_LABEL
from engine.images.paths import clean_text
from engine.text import counted
from retrieval.collections.models import Collection, Entry
from retrieval.collections.versions import editing, freeze, records
from retrieval.jobs.cleanup import clean_up_soon

LONGEST_NAME = 200


@transaction.atomic
def create_collection(owner: Any, name: str, description: str = "") -> Collection:
    collection = Collection.objects.create(
        owner=owner, name=_checked_name(name), description=description
    )
    freeze(collection, 0, "Created")
    return collection


def describe_collection(collection: Collection, name: str, description: str) -> None:
    collection.name, collection.description = _checked_name(name), description
    collection.save(update_fields=["name", "description"])


def find_entries(
    collection: Collection, label: str | None = None, name: str = "", split: str = ""
) -> QuerySet[Entry]:
    """Current entries in the gallery's order. An empty `label` asks for those without a class."""
    entries = collection.current_entries().order_by("label", "pk")
    if label is not None:
        entries = entries.filter(label=clean_text(label))
    if split:
        entries = entries.filter(split=clean_text(split))
    name = clean_text(name)
    if not name.isascii():  # SQLite's LIKE knows the case of ASCII letters only.
        return entries.filter(path__iregex=re.escape(name))
    return entries.filter(path__icontains=name) if name else entries


def relabel(collection: Collection, entries: QuerySet[Entry], label: str) -> int:
    """Move images to a class, or to none if `label` is empty. Returns how many moved."""
    label = _checked_label(label)
    with editing(collection) as edit:
        moved = records(_still_current(collection, entries).exclude(label=label))
        edit.replace({pk: record._replace(label=label) for pk, record in moved.items()})
        target = f"“{label}”" if label else "no class"
        edit.note = f"Moved {counted(len(moved), 'image')} to {target}"
    return len(moved)


def merge_classes(collection: Collection, labels: Sequence[str], into: str) -> int:
    """Give several classes one name. For a single class, this renames it."""
    if not clean_text(into):
        raise InputError("Give the class a name.")
    return relabel(collection, collection.entries.filter(label__in=labels), into)


def remove_images(collection: Collection, entries: QuerySet[Entry]) -> int:
    """Their files are deleted too, once no experiment uses a version that holds them."""
    with editing(collection) as edit:
        removed = list(_still_current(collection, entries).values_list("pk", flat=True))
        edit.remove(removed)
        edit.note = f"Removed {counted(len(removed), 'image')}"
        clean_up_soon(collection.owner_id)
    return len(removed)


def what_goes_with(row: Model) -> Counter[Any]:
    """How many rows of each model deleting this one would delete."""
    collector = Collector(router.db_for_write(type(row)))
    collector.collect([row])
    counts = Counter({model: len(rows) for model, rows in collector.data.items()})
    for rows in collector.fast_deletes:
        counts[rows.model] += rows.count()
    return +counts


@transaction.atomic
def delete_collection(collection: Collection) -> None:
    collection.delete()
    clean_up_soon(collection.owner_id)


def _still_current(collection: Collection, entries: QuerySet[Entry]) -> QuerySet[Entry]:
    return entries.filter(collection=collection, until=None)


def _checked_name(name: str) -> str:
    if not 0 < len(name := clean_text(name)) <= LONGEST_NAME:
        raise InputError(f"Give the collection a name of 1 to {LONGEST_NAME} characters.")
    return name


def _checked_label(label: str) -> str:
    if len(label := clean_text(label)) > LONGEST_LABEL:
        raise InputError(f"A class's name can have at most {LONGEST_LABEL} characters.")
    return label
