"""Every file that can be made from a report alone, by name."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from engine.evaluation import tables
from engine.evaluation.exports import latex, records
from engine.evaluation.exports.paragraph import paragraph
from engine.evaluation.plots import charts
from engine.evaluation.plots.canvas import Plot
from engine.evaluation.plots.strips import strips, telling_queries
from engine.evaluation.report import Report
from engine.evaluation.sheets import Sheet
from engine.images.dataset import ReadImage
from engine.text import csv_bytes

SPREADSHEETS = {
    "summary.csv": ("Each run, on every metric", records.summary_rows),
    "classes.csv": ("Each class and run", records.class_rows),
    "queries.csv": ("Each query and run", records.query_rows),
    "comparisons.csv": ("Tests, overall and by class", records.comparison_rows),
    "precision-recall.csv": ("Precision-recall curves", records.curve_rows),
    "confusion.csv": ("Class confusion", records.confusion_rows),
}


@dataclass(frozen=True)
class Export:
    title: str
    render: Callable[[], bytes]


@dataclass(frozen=True)
class Bundle:
    report: Report
    source: str  # what to call the images
    read_image: ReadImage
    more_sheets: Sequence[Sheet] = ()
    more_plots: Sequence[Plot] = ()

    def paragraph(self) -> str:
        return paragraph(self.report, self.source, f"CBIR Workbench {version('cbir-workbench')}")

    def latex(self) -> str:
        sheets = [*self.more_sheets, *tables.all_tables(self.report)]
        return latex.document(sheets, self.paragraph())

    def plots(self) -> list[Plot]:
        report = self.report
        plots = [*self.more_plots, charts.scores(report), charts.precision_recall(report)]
        plots += charts.sweeps(report)
        plots += [charts.class_differences(report, c.first) for c in report.reference_comparisons]
        if len(report.trial.classes.keys) <= charts.MOST_CLASSES:
            plots += [charts.confusion(report, run) for run in report.standings]
        return [*plots, strips(report, telling_queries(report), self.read_image)]

    def files(self) -> dict[str, Export]:
        report = self.report
        files = {
            name: Export(title, partial(_csv, rows, report))
            for name, (title, rows) in SPREADSHEETS.items()
        }
        files["report.json"] = Export("Figures, tests and parameters", partial(_json, report))
        files["tables.tex"] = Export("All tables, in LaTeX", lambda: self.latex().encode())
        files["methods.txt"] = Export("The methods paragraph", lambda: self.paragraph().encode())
        for plot in self.plots():
            files[f"{plot.name}.svg"] = Export(plot.title, partial(plot.render, "svg"))
            files[f"{plot.name}.pdf"] = Export(plot.title, partial(plot.render, "pdf"))
        return files


def _csv(rows: Callable[[Report], Iterable[Sequence[object]]], report: Report) -> bytes:
    return csv_bytes(rows(report))


def _json(report: Report) -> bytes:
    return json.dumps(records.report_json(report), indent=2, allow_nan=False).encode()
