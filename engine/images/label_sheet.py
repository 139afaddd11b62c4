"""The layout of a label file: its header, and its columns of files, classes and splits."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from engine.errors import InputError
from engine.images.layouts import split_named
from engine.images.matching import PathIndex
from engine.images.paths import IMAGE_SUFFIXES, has_suffix
from engine.images.sheets import Reading, Row, readings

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


@dataclass(frozen=True)
class LabelSheet:
    columns: list[str]
    rows: list[Row]  # those below the header, each with a cell for every column
    file_column: int
    encoding: str
    last_column: int | None  # where the header of a text file ends

    def filled_columns(self) -> list[int]:
        """All but the column of files, and those that are empty."""
        return [
            column
            for column in range(len(self.columns))
            if column != self.file_column and any(cells[column] for _, cells in self.rows)
        ]


def read_sheet(data: bytes, encoding: str, index: PathIndex) -> LabelSheet:
    """Of all the ways to read the file, the one in which a column names the most images."""
    best, best_score = None, (False, False, 0)
    for reading in readings(data, encoding):
        rows = reading.rows
        # A file about a whole dataset may have few rows about these images.
        sample = rows[:20] + rows[20 :: max(1, min(len(rows), len(index)) // SAMPLE_ROWS)]
        for column, cells in enumerate(zip_longest(*(cells for _, cells in sample), fillvalue="")):
            names = [cell for cell in set(cells) if index.find(cell)]
            # Row numbers and numbered classes also match files such as `1.jpg`, so count less.
            weight = len(names) + 2 * sum(has_suffix(name, IMAGE_SUFFIXES) for name in names)
            headed = any(header_key(cell) in FILE_HEADERS for cell in cells[:20])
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
    return _below_header(reading, file_column, index)


def _below_header(reading: Reading, file_column: int, index: PathIndex) -> LabelSheet:
    width = max(len(cells) for _, cells in reading.rows)
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in reading.rows]
    first = next(
        position
        for position, (_, cells) in enumerate(rows)
        if has_suffix(cells[file_column], IMAGE_SUFFIXES) or index.find(cells[file_column])
    )
    # A title fills one cell, and a header several.
    above = [position for position in range(first) if sum(map(bool, rows[position][1])) > 1]
    usual = {*FILE_HEADERS, *LABEL_HEADERS, *SPLIT_HEADERS}
    header = max(
        above, key=lambda p: (len(usual.intersection(map(header_key, rows[p][1]))), p), default=None
    )
    titles, start = ([""] * width, first) if header is None else (rows[header][1], header + 1)
    columns = [title or f"column {number}" for number, title in enumerate(titles, 1)]
    last = None if header is None or reading.is_workbook else len(reading.rows[header][1]) - 1
    below = [row for row in rows[start:] if row[1] != titles]
    return LabelSheet(columns, below, file_column, reading.encoding, last)


def split_column(sheet: LabelSheet, chosen: str) -> int | None:
    if chosen:
        return _chosen_column(sheet, chosen)
    for column in sheet.filled_columns():
        header = header_key(sheet.columns[column])
        values = {cells[column] for _, cells in sheet.rows} - {""}
        if header == "split" or (header not in LABEL_HEADERS and all(map(split_named, values))):
            return column
    return None


def label_column(sheet: LabelSheet, chosen: str, split: int | None) -> int | None:
    """None where the file gives only splits."""
    if chosen:
        return _chosen_column(sheet, chosen)
    headers = [header_key(title) for title in sheet.columns]
    for header in LABEL_HEADERS:
        if headers.count(header) == 1 and headers.index(header) not in (sheet.file_column, split):
            return headers.index(header)
    others = [
        column
        for column in sheet.filled_columns()
        if column != split and headers[column] not in REMARK_HEADERS
    ]
    if len(others) > 1:
        titles = ", ".join(f"“{sheet.columns[column]}”" for column in others[:10])
        raise InputError(f"Which of {titles} is the class? Give just one the header “label”.")
    if not others and split is None:
        raise InputError("It has file names, but no column of classes.")
    return others[0] if others else None


def _chosen_column(sheet: LabelSheet, chosen: str) -> int:
    for column, title in enumerate(sheet.columns):
        if title.casefold() == chosen.strip().casefold():
            return column
    raise InputError(f"It has no column “{chosen}”, only {', '.join(sheet.columns[:20])}.")


def header_key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())
