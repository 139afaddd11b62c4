"""Embeddings or distances in a CSV, TSV or xlsx file: a row for each image, with its name."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeAlias

import numpy as np

from engine.errors import InputError
from engine.images.label_sheet import LABEL_HEADERS, SPLIT_HEADERS, header_key
from engine.images.paths import listed
from engine.images.sheets import readings
from engine.ranking.uploads.matrix import NamedMatrix
from engine.ranking.uploads.names import Names

Rows: TypeAlias = list[list[str]]

SAMPLE_ROWS = 50
NOT_FEATURES = (*LABEL_HEADERS, *SPLIT_HEADERS, "id", "index", "unnamed0")
# Such as `1,234.5`, `(0.3)` and `12%`. A column of these is not text, to be passed over.
NUMERAL = re.compile(r"[-+−(]?\d[\d.,'’ ]*[-%)]?")


def read_spreadsheet(data: bytes, names: Names) -> NamedMatrix:
    rows, name_column = _best_reading(data, names)
    header, rows = _split_header(rows, name_column, names)
    row_names = [_cell(row, name_column) for row in rows]
    width = _common_width(rows, row_names)
    has_index = bool(header) and (len(header) < width or not header[0])
    header = [""] * (width - len(header)) + header  # R writes no title above the row names

    columns = list(zip(*rows, strict=False))
    kept = [
        column
        for column in range(has_index, width)
        if column != name_column and _holds_values(header[column], columns[column], column == 0)
    ]
    _refuse_grouped_digits([columns[column] for column in kept])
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
        sample = rows[:: max(1, min(len(rows), len(names)) // SAMPLE_ROWS)]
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


def _split_header(rows: Rows, name_column: int, names: Names) -> tuple[list[str], Rows]:
    """The header, if there is one, and the rows below it. Titles and remarks are left out."""

    def names_an_image(row: list[str]) -> bool:
        return bool(names.candidates(_cell(row, name_column)))

    rows = [row for row in rows if sum(map(bool, row)) > 1 or names_an_image(row)]
    first = next(
        (at for at, row in enumerate(rows) if _has_numbers(row) and names_an_image(row)), 0
    )
    if not first:
        return [], rows
    header = max(range(first), key=lambda at: sum(map(bool, rows[at])) + (not rows[at][0]))
    return rows[header], rows[header + 1 :]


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
    is_numeric = _has_numbers(cells) or all(map(NUMERAL.fullmatch, cells))
    return is_numeric and not counts_rows and header_key(title) not in NOT_FEATURES


def _refuse_grouped_digits(columns: list[tuple[str, ...]]) -> None:
    """Beside decimal points, `1,234` is no decimal comma."""
    texts = ["\n".join(cells) for cells in columns]
    if any("," in text for text in texts) and any("." in text for text in texts):
        example = next(cell for cells in columns for cell in cells if "," in cell)
        raise InputError(
            f"Its numbers have both points and commas, as in “{example}”. "
            "Save them without thousands separators."
        )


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
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan
