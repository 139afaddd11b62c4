"""Give each image its class and split, by a rule that is chosen or guessed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from engine.errors import InputError
from engine.images import layouts
from engine.images.label_file import LONGEST_LABEL, NO_ROW, apply_label_file
from engine.images.labelling import LabelFile, Labelling, LabelRule, Labels
from engine.text import counted


def label_images(
    paths: Sequence[str],
    rule: LabelRule,
    label_file: LabelFile | None = None,
    found_tables: Iterable[LabelFile] = (),
    usual_rule: LabelRule | None = None,
) -> Labelling:
    """`found_tables` lay among the images. Unlike `label_file`, they may be about anything.

    `usual_rule` labelled the images that these will join, and is the best guess for a few more.
    """
    if label_file and rule.kind not in ("auto", "file"):
        raise InputError(f"Give a label file or the rule “{rule.kind}”, not both.")
    if label_file:
        by_file = apply_label_file(paths, label_file, rule)
        return _completed(by_file, _from_names(paths, LabelRule()))
    if rule.kind == "file":
        raise InputError("There is no label file. Upload one, or choose another rule.")
    by_names = _from_names(paths, rule)
    if rule.kind != "auto":
        return by_names
    if usual_rule and usual_rule.kind in ("folders", "number", "prefix"):
        as_usual = _from_names(paths, usual_rule)
        if by_names.rule.kind != "folders" or len(by_names.class_counts) < 2:
            by_names = by_names if as_usual.class_counts[""] else as_usual
    for table in found_tables:
        try:
            by_table = apply_label_file(paths, table, rule)
        except InputError:
            continue
        if _is_label_file(by_table, by_names):
            return _completed(_reconciled(by_table, by_names), by_names)
    return by_names


def _is_label_file(by_table: Labelling, by_names: Labelling) -> bool:
    """A table of captions or sizes, or a blank form for answers, must not displace classes."""
    if not by_table.origin:  # It gives only splits, so it displaces nothing.
        return 2 * by_table.labels.count(NO_ROW) <= len(by_table.labels)
    if 2 * by_table.class_counts[""] > len(by_table.labels):
        return False
    if by_names.class_count < 2:
        return True
    return by_table.has_class_header and by_table.class_count > 1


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


def _completed(by_file: Labelling, by_names: Labelling) -> Labelling:
    """What the file has no column for, classes or splits, still comes from the names."""
    has_splits = any(labels.split for labels in by_file.labels)
    merged = [
        Labels(
            given.label if by_file.origin else named.label,
            given.split if has_splits else named.split,
            given.extra,
        )
        for given, named in zip(by_file.labels, by_names.labels, strict=True)
    ]
    return replace(by_file, labels=merged, origin=by_file.origin or by_names.origin)


def _from_names(paths: Sequence[str], rule: LabelRule) -> Labelling:
    folders, splits = layouts.folders_and_splits(paths)
    if rule.kind == "auto":
        rule = rule.model_copy(update={"kind": _guess(paths, folders, rule)})
    match rule.kind:
        case "folders":
            classes = [layouts.folder_class(parts, rule.level) for parts in folders]
            origin = "folder names"
        case "number":
            classes = [layouts.number_class(path, rule.class_size) for path in paths]
            origin = f"each file's number ÷ {rule.class_size}"
        case "prefix":
            classes = [layouts.prefix_class(path) for path in paths]
            origin = "the start of each file's name"
        case _:
            classes, origin = [""] * len(paths), ""
    labels = [
        Labels(label[:LONGEST_LABEL], split[:LONGEST_LABEL], {})
        for label, split in zip(classes, splits, strict=True)
    ]
    return Labelling(rule, labels, origin)


def _guess(paths: Sequence[str], folders: list[list[str]], rule: LabelRule) -> str:
    top_folders = {parts[0] for parts in folders if parts}
    if len(top_folders) > 1:
        return "folders"
    if layouts.looks_numbered(paths, rule.class_size):
        return "number"
    if layouts.looks_prefixed(paths):
        return "prefix"
    return "folders" if top_folders else "none"
