"""The cells of a CSV, TSV or xlsx file, as the text that a spreadsheet shows."""

import csv
import datetime
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from engine.errors import InputError
from engine.images import limits
from engine.images.archives import unpacked_size
from engine.images.encodings import decode_text
from engine.images.paths import clean_text

Row: TypeAlias = tuple[int, list[str]]  # the number that a spreadsheet shows, and the cells

SEPARATORS = ",;\t| "
END = "\x04"
XLSX = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"


class Reading(NamedTuple):
    rows: list[Row]  # those that are not empty
    fault: str = ""  # why the rest of the file cannot be read this way
    encoding: str = "utf_8"
    is_workbook: bool = False


def readings(data: bytes, encoding: str = "") -> Iterator[Reading]:
    """Each way to read a file as rows: one for each sheet, or for each separator in the text."""
    limits.LABEL_FILE_SIZE.check(len(data), "The label file")
    if data.startswith(OLD_EXCEL):
        raise InputError("It is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if data.startswith(XLSX):
        yield from (Reading(_numbered(sheet), is_workbook=True) for sheet in _sheets(data))
        return
    text, encoding = decode_text(data, encoding)
    for separator in [separator for separator in SEPARATORS if separator in text] or [","]:
        yield _separated(text, separator)._replace(encoding=encoding)


def _separated(text: str, separator: str) -> Reading:
    # A quote that is left open swallows all that follows, and so this last line too.
    lines = io.StringIO(f"{text}\n{END}", newline="")
    table: list[list[str]] = []
    with suppress(csv.Error):
        table.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if table[-1:] == [[END]]:
        return Reading(_numbered(table[:-1]))
    return Reading(_numbered(table), f"A quote near row {len(table)} is never closed.")


def _numbered(table: list[list[str]]) -> list[Row]:
    rows = ((number, list(map(_cell_text, cells))) for number, cells in enumerate(table, 1))
    return [(number, cells) for number, cells in rows if any(cells)]


def _cell_text(cell: str) -> str:
    """An apostrophe before a formula's sign is how exports, ours too, keep a cell as text."""
    text = clean_text(cell)
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def _sheets(data: bytes) -> list[list[list[str]]]:
    import openpyxl

    try:
        limits.LABEL_FILE_SIZE.check(unpacked_size(data), "Unpacked, the label file")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state a wrong size, which would lose rows.
        return [[list(map(_shown, row)) for row in sheet.rows] for sheet in book.worksheets]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on the errors of zip and XML readers alike.
        raise InputError("It is not a readable xlsx workbook. Save it as xlsx or CSV.") from error


def _shown(cell: Any) -> str:
    """A typed `007` or `1.0` is stored as a number, and its zeros as the cell's format."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and re.fullmatch(r"0+(\.0+)?", cell.number_format):
        decimals = len(cell.number_format.partition(".")[2])
        return f"{value:0{len(cell.number_format)}.{decimals}f}"
    return str(value)
