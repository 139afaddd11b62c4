"""Users' text on its way out: it must stay text in spreadsheets, terminals and figures."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file that spreadsheets open as UTF-8, and in which no string is run as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_defused, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def one_line(text: str) -> str:
    """Put spaces for line breaks and other control characters."""
    return _CONTROLS.sub(" ", text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def spelled(value: object) -> str:
    """A parameter's value as people would type it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _defused(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
