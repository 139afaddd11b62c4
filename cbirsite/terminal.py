"""Notices, progress and tables for commands. Only results go to standard output."""

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from engine.evaluation.sheets import Cell, Sheet
from engine.images.scan import Found
from engine.pipeline import local
from engine.pipeline.compiling import announcing_compilation
from engine.pipeline.steps import Plan
from engine.text import one_line

_UNLIMITED = 1_000_000


def notice(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def tell_of(found: Found) -> None:
    for path, reason in found.skipped:
        notice(f"Skipped {path}: {reason}")
    for sentence in found.notices:
        notice(sentence)


def run_with_progress(plan: Plan, workers: int | None = None) -> None:
    bar = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    with bar, announcing_compilation(notice):
        task = bar.add_task("Starting", total=plan.seconds_left())
        local.run(
            plan,
            lambda step: bar.update(task, advance=step.seconds, description=step.title),
            workers,
        )


def print_text(text: str, style: str = "") -> None:
    console = Console()
    console.print(Text(one_line(text), style), soft_wrap=not console.is_terminal)


def print_sheet(sheet: Sheet) -> None:
    console = Console()
    console.line()
    print_text(sheet.title, "bold")
    for part in _fitted(sheet, console):
        # At its own width, since Rich would sooner cut figures short than overflow.
        Console(width=_width(part, console)).print(_table(part))
    if sheet.full_note:
        print_text(sheet.full_note, "dim")


def _fitted(sheet: Sheet, console: Console) -> list[Sheet]:
    """The table as it is, or on its side, or else a few columns at a time. A file has no edge."""
    if not console.is_terminal or len(sheet.header) <= 2 or _width(sheet, console) <= console.width:
        return [sheet]
    if _width(turned := sheet.transposed(), console) <= console.width:
        return [turned]
    stop = 2
    while _width(sheet.columns(slice(1, stop + 1)), console) <= console.width:
        stop += 1
    return [sheet.columns(slice(1, stop)), *_fitted(sheet.columns(slice(stop, None)), console)]


def _width(sheet: Sheet, console: Console) -> int:
    return console.measure(_table(sheet), options=console.options.update(width=_UNLIMITED)).maximum


def _table(sheet: Sheet) -> Table:
    table = Table(box=box.HORIZONTALS, pad_edge=False, collapse_padding=True)
    for cell, text in zip(sheet.header, _texts(sheet.header), strict=True):
        table.add_column(text, justify="right" if cell.figure else "left")
    for rows in (sheet.rows, sheet.footer):
        for row in rows:
            table.add_row(*_texts(row))
        table.add_section()
    return table


def _texts(cells: Iterable[Cell]) -> list[Text]:
    return [
        Text.assemble(
            f"{cell.mark} " if cell.mark else "",
            (one_line(cell.text), "bold" if cell.best else ""),
            (f" ({cell.interval})" if cell.interval else "", "dim"),
        )
        for cell in cells
    ]
