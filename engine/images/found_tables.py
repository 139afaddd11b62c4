"""Tables that lie among the images. They may hold the classes, or be about anything else."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from engine.errors import InputError
from engine.images.label_file import NO_ROW, apply_label_file
from engine.images.labelling import LabelFile, Labelling, LabelRule
from engine.text import counted

MOST_TABLES_TRIED = 20


def from_found_tables(
    paths: Sequence[str], tables: Iterable[LabelFile], rule: LabelRule, by_names: Labelling
) -> Labelling | None:
    """None where the names of files and folders are the better source."""
    readable = []
    for table in islice(tables, MOST_TABLES_TRIED):
        with suppress(InputError):
            readable.append(apply_label_file(paths, table, rule))
    for by_table in [*_joined([t for t in readable if _states_classes(t)]), *readable]:
        if _is_label_file(by_table, by_names):
            return _reconciled(by_table, by_names)
    return None


def _states_classes(by_table: Labelling) -> bool:
    """A form for answers has the header too, but no class or one throughout."""
    return by_table.has_class_header and by_table.class_count > 1


def _joined(tables: list[Labelling]) -> list[Labelling]:
    """Tables about different images, such as `train.csv` and `test.csv`, become one."""
    if len(tables) < 2:
        return tables
    first, second, *rest = tables
    pairs = list(zip(first.labels, second.labels, strict=True))
    if any(one is not NO_ROW and other is not NO_ROW for one, other in pairs):
        return _joined([first, *rest])
    both = replace(
        first,
        labels=[other if one is NO_ROW else one for one, other in pairs],
        origin=f"{first.origin} and {second.origin}",
        problems=first.problems + second.problems,
        label_files=first.label_files + second.label_files,
    )
    return _joined([both, *rest])


def _is_label_file(by_table: Labelling, by_names: Labelling) -> bool:
    images = len(by_table.labels)
    omitted = sum(given is NO_ROW for given in by_table.labels)
    covers_half = 2 * omitted <= images
    if not by_table.origin:  # It gives only splits, so it displaces nothing.
        return covers_half
    if by_names.class_count > 1:
        return covers_half and _states_classes(by_table)
    if by_table.has_class_header:
        return _states_classes(by_table) or not omitted
    # A column of row numbers or file sizes would give each image a class of its own.
    return covers_half and by_table.class_count < max(3, images - omitted)


def _reconciled(by_table: Labelling, by_names: Labelling) -> Labelling:
    """Where the names give classes too, say what the table changes, and keep what it leaves out."""
    if by_names.class_count < 2 or not by_table.origin:
        return by_table
    pairs = list(zip(by_table.labels, by_names.labels, strict=True))
    agree = [given.label == named.label for given, named in pairs if given.label and named.label]
    origin, labels = by_table.origin, by_table.labels
    if differing := agree.count(False):
        origin += f", which overrides {by_names.origin} for {counted(differing, 'image')}"
    if 2 * differing < len(agree):
        labels = [
            given._replace(label=named.label) if given is NO_ROW else given
            for given, named in pairs
        ]
    return replace(by_table, labels=labels, origin=origin)
