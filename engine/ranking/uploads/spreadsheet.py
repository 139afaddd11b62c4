"""Embeddings or distances in a CSV, TSV or xlsx file: a row for each image, with its name."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeAlias

import numpy as np

from engine.errors import InputError
from engine.images.label_file import LABEL_HEADERS, SPLIT_HEADERS
from engine.images.sheets import readings
from engine.ranking.uploads.matrix import NamedMatrix
from engine.ranking.uploads.names import Names, listed

Rows: TypeAlias = list[list[str]]

SAMPLE_ROWS = 50
NOT_FEATURES = (*LABEL_HEADERS, *SPLIT_HEADERS, "id", "index")


def read_spreadsheet(data: bytes, names: Names) -> NamedMatrix:
    rows, name_column = _best_reading(data, names)
    header = rows.pop(0) if len(rows) > 1 and _is_header(rows[0], name_column, names) else []
    row_names = [_cell(row, name_column) for row in rows]
    width = _common_width(rows, row_names)
    header = [""] * (width - len(header)) + header  # R writes no title above the row names

    columns = list(zip(*rows, strict=False))
    kept = [
        column
        for column in range(width)
        if column != name_column and _holds_values(header[column], columns[column], column == 0)
    ]
    values = np.array([[_number(row[column]) for column in kept] for row in rows])
    titles = [header[column] for column in kept]
    if _are_image_names(titles, row_names, names):
        return NamedMatrix(values, row_names, titles)
    if len(kept) == len(rows) and np.allclose(values.diagonal(), 0, atol=1e-3):
        return NamedMatrix(values, row_names, row_names)
    return NamedMatrix(values, row_names)


def _best_reading(data: bytes, names: Names) -> tuple[Rows, int]:
    """The rows, and the column of names, under the separator that finds the most images."""
    best, best_score = None, (False, 0)
    for reading in readings(data):
        rows = [cells for _, cells in reading.rows]
        sample = rows[:: max(1, len(rows) // SAMPLE_ROWS)]
        width = max(map(len, sample), default=0)
        for column, cells in enumerate(zip_longest(*sample, fillvalue="")):
            if width < 2 or 3 <= column < width - 3:  # names stand at one end or the other
                continue
            found = [cell for cell in set(cells) if names.candidates(cell)]
            # Row numbers also match files such as `1.jpg`, so any other names come first.
            score = (any(math.isnan(_number(cell)) for cell in found), len(found))
            if score > best_score:
                best, best_score = (rows, column, reading.fault), score
    if best is None:
        raise InputError(
            "No row names an image of the collection. Each row should hold a file name or path, "
            "and then its numbers."
        )
    rows, column, fault = best
    if fault:
        raise InputError(fault)
    return rows, column


def _is_header(row: list[str], name_column: int, names: Names) -> bool:
    return not (_has_numbers(row) and names.candidates(_cell(row, name_column)))


def _common_width(rows: Rows, row_names: list[str]) -> int:
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    if odd := [name for name, row in zip(row_names, rows, strict=True) if len(row) != width]:
        raise InputError(f"Most rows have {width:,} cells, but not that of {listed(odd)}.")
    return width


def _holds_values(title: str, cells: tuple[str, ...], is_first: bool) -> bool:
    """Classes and row numbers are no features, and would give the answers away."""
    counts_rows = is_first and any(
        list(cells) == [str(number) for number in range(start, start + len(cells))]
        for start in (0, 1)
    )
    return title.casefold() not in NOT_FEATURES and not counts_rows and _has_numbers(cells)


def _has_numbers(cells: Sequence[str]) -> bool:
    return any(cell.casefold() == "nan" or not math.isnan(_number(cell)) for cell in cells)


def _are_image_names(titles: list[str], row_names: list[str], names: Names) -> bool:
    if all(title.isdecimal() for title in titles):  # pandas numbers the columns of embeddings
        return set(titles) == set(row_names)
    return sum(bool(names.candidates(title)) for title in titles) > len(titles) / 2


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))  # a decimal comma
    except ValueError:
        return math.nan
