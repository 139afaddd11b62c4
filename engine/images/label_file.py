"""Apply a label file: find its header and columns, and match its rows to images."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from engine.errors import InputError
from engine.images.encodings import ENCODINGS
from engine.images.labelling import LabelFile, Labelling, LabelRule, Labels, RowProblem
from engine.images.layouts import split_named
from engine.images.matching import PathIndex
from engine.images.paths import IMAGE_SUFFIXES, has_suffix
from engine.images.sheets import Row, readings

# Headers, best first, without case, spaces or punctuation.
FILE_HEADERS = (
    *("path", "filepath", "imagepath", "file", "filename", "image", "imagename", "imagefile"),
    *("imageid", "img", "photo"),
)
LABEL_HEADERS = (
    *("label", "class", "category", "labels", "classname", "labelname", "categoryname"),
    *("classlabel", "classes", "classid", "labelid", "categoryid", "target"),
)
SPLIT_HEADERS = ("split", "set", "subset", "partition")
REMARK_HEADERS = (
    *("note", "notes", "remark", "remarks", "comment", "comments", "caption", "description"),
    *("url", "source", "date", "width", "height", "size"),
)
SAMPLE_ROWS = 500
LONGEST_LABEL = 255


@dataclass(frozen=True)
class _Sheet:
    columns: list[str]
    rows: list[Row]  # those below the header, each with a cell for every column
    file_column: int
    encoding: str


def apply_label_file(paths: Sequence[str], file: LabelFile, rule: LabelRule) -> Labelling:
    index = PathIndex(paths)
    try:
        sheet = _read(file.data, rule.file_encoding, index)
        split = _split_column(sheet, rule.split_column)
        label = _label_column(sheet, rule.label_column, split)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error

    labels, problems = _match_rows(sheet, label, split, paths, index)
    title = "" if label is None else sheet.columns[label]
    origin = title and f"the column “{title}” of {file.name}"
    if origin and not sheet.encoding.startswith("utf"):
        origin += f", read as {ENCODINGS[sheet.encoding]}"
    rule = rule.model_copy(update={"kind": "file"})
    return Labelling(rule, labels, origin, problems, file.name, _key(title) in LABEL_HEADERS)


def column_titles(paths: Sequence[str], file: LabelFile, encoding: str) -> list[str]:
    """The columns that could hold classes or splits."""
    sheet = _read(file.data, encoding, PathIndex(paths))
    return [sheet.columns[column] for column in _filled_columns(sheet)]


def _match_rows(
    sheet: _Sheet, label: int | None, split: int | None, paths: Sequence[str], index: PathIndex
) -> tuple[list[Labels], list[RowProblem]]:
    problems = []
    claims: dict[int, list[tuple[int, Labels]]] = defaultdict(list)
    further = [column for column in _filled_columns(sheet) if column not in (label, split)]
    for number, cells in sheet.rows:
        name = cells[sheet.file_column]
        found = index.find(name)
        extra = {sheet.columns[column]: cells[column] for column in further if cells[column]}
        part = _cell(cells, split)
        labels = Labels(_cell(cells, label), part.lower() if split_named(part) else part, extra)
        if not found:
            problems.append(RowProblem(number, name, "It matches no image."))
        elif len(found) > 1:
            some = ", ".join(paths[image] for image in found[:3])
            reason = f"It is ambiguous: {len(found)} images match, such as {some}. Add the folder."
            problems.append(RowProblem(number, name, reason))
        elif max(len(labels.label), len(labels.split)) > LONGEST_LABEL:
            reason = f"Its class or split has over {LONGEST_LABEL} characters."
            problems.append(RowProblem(number, name, reason))
        else:
            claims[found[0]].append((number, labels))

    result = [Labels("", "", {})] * len(paths)
    for image, ((first_row, first), *others) in claims.items():
        if rivals := [row for row, other in others if other[:2] != first[:2]]:
            reason = f"Row {first_row} gives it another class or split, so it has neither."
            problems += [RowProblem(row, paths[image], reason) for row in rivals]
        else:
            result[image] = first
    return result, sorted(problems)


def _cell(cells: list[str], column: int | None) -> str:
    return "" if column is None else cells[column]


def _read(data: bytes, encoding: str, index: PathIndex) -> _Sheet:
    """Of all the ways to read the file, the one in which a column names the most images."""
    best, best_score = None, (False, False, 0)
    for reading in readings(data, encoding):
        rows = reading.rows
        sample = rows[:20] + rows[20 :: max(1, len(rows) // SAMPLE_ROWS)]
        for column, cells in enumerate(zip_longest(*(cells for _, cells in sample), fillvalue="")):
            names = [cell for cell in set(cells) if index.find(cell)]
            # Row numbers and numbered classes also match files such as `1.jpg`, so count less.
            weight = len(names) + 2 * sum(has_suffix(name, IMAGE_SUFFIXES) for name in names)
            headed = any(_key(cell) in FILE_HEADERS for cell in cells[:20])
            score = (any(len(cells) > 1 for _, cells in sample), headed, weight)
            if names and score > best_score:
                best, best_score = (reading, column), score
    if best is None:
        raise InputError(
            "No row names any of the images. One column should hold file names or paths, "
            "and another their classes."
        )
    reading, file_column = best
    if reading.fault:
        raise InputError(reading.fault)
    return _Sheet(*_split_header(reading.rows, file_column, index), file_column, reading.encoding)


def _split_header(
    rows: list[Row], file_column: int, index: PathIndex
) -> tuple[list[str], list[Row]]:
    width = max(len(cells) for _, cells in rows)
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    first = next(
        position
        for position, (_, cells) in enumerate(rows)
        if has_suffix(cells[file_column], IMAGE_SUFFIXES) or index.find(cells[file_column])
    )
    # A title fills one cell, and a header several.
    above = [position for position in range(first) if sum(map(bool, rows[position][1])) > 1]
    usual = {*FILE_HEADERS, *LABEL_HEADERS, *SPLIT_HEADERS}
    header = max(
        above, key=lambda p: (len(usual.intersection(map(_key, rows[p][1]))), p), default=None
    )
    titles, start = ([""] * width, first) if header is None else (rows[header][1], header + 1)
    columns = [title or f"column {number}" for number, title in enumerate(titles, 1)]
    return columns, [row for row in rows[start:] if row[1] != titles]


def _split_column(sheet: _Sheet, chosen: str) -> int | None:
    if chosen:
        return _chosen_column(sheet, chosen)
    for column in _filled_columns(sheet):
        header = _key(sheet.columns[column])
        values = {cells[column] for _, cells in sheet.rows} - {""}
        if header == "split" or (header not in LABEL_HEADERS and all(map(split_named, values))):
            return column
    return None


def _label_column(sheet: _Sheet, chosen: str, split: int | None) -> int | None:
    """None where the file gives only splits."""
    if chosen:
        return _chosen_column(sheet, chosen)
    headers = [_key(title) for title in sheet.columns]
    for header in LABEL_HEADERS:
        if headers.count(header) == 1 and headers.index(header) not in (sheet.file_column, split):
            return headers.index(header)
    others = [
        column
        for column in _filled_columns(sheet)
        if column != split and headers[column] not in REMARK_HEADERS
    ]
    if len(others) > 1:
        titles = ", ".join(f"“{sheet.columns[column]}”" for column in others[:10])
        raise InputError(f"Which of {titles} is the class? Give just one the header “label”.")
    if not others and split is None:
        raise InputError("It has file names, but no column of classes.")
    return others[0] if others else None


def _chosen_column(sheet: _Sheet, chosen: str) -> int:
    for column, title in enumerate(sheet.columns):
        if title.casefold() == chosen.strip().casefold():
            return column
    raise InputError(f"It has no column “{chosen}”, only {', '.join(sheet.columns[:20])}.")


def _filled_columns(sheet: _Sheet) -> list[int]:
    return [
        column
        for column in range(len(sheet.columns))
        if column != sheet.file_column and any(cells[column] for _, cells in sheet.rows)
    ]


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())
