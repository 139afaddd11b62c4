"""`cbir evaluate`: an experiment on a folder or an archive, with no site and nothing kept."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cbirsite import terminal
from cbirsite.commands import evaluate_runs
from cbirsite.commands.model_options import add_options, read_options
from engine.errors import InputError
from engine.evaluation import tables
from engine.evaluation.exports.bundle import Bundle
from engine.evaluation.exports.records import report_json
from engine.evaluation.exports.trec import TrecWriter, file_stems, query_blocks
from engine.evaluation.options import ReportOptions
from engine.evaluation.protocols import Protocol
from engine.evaluation.report import Report
from engine.evaluation.wording import caveats, conclude
from engine.images.labelling import LabelRule
from engine.images.scan import scan
from engine.pipeline.experiment import Experiment
from engine.pipeline.local import temporary_workspace
from engine.pipeline.spec import ExperimentSpec
from engine.studies.replication import bundle_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a folder or an archive")
    parser.add_argument("--workers", type=int, metavar="N", help="threads (default: every core)")
    evaluate_runs.add_arguments(parser.add_argument_group("runs"))
    classes = parser.add_argument_group("where classes come from")
    classes.add_argument("--labels", type=Path, metavar="FILE", help="a CSV, TSV or xlsx file")
    add_options(classes, LabelRule, kind="rule")
    add_options(parser.add_argument_group("protocol"), Protocol, kind="protocol", classes="class")
    add_options(parser.add_argument_group("metric and test"), ReportOptions)
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")
    output.add_argument("--trec", type=Path, metavar="DIR", help="write qrels.txt and NAME.run")
    output.add_argument(
        "--export", type=Path, metavar="DIR", help="write CSV, JSON, LaTeX, SVG and PDF files"
    )


def run(options: Namespace) -> None:
    protocol = read_options(options, Protocol, owner="The protocol")
    reading = read_options(options, ReportOptions, owner="The report")
    rule = read_options(options, LabelRule, owner="The rule for classes")
    if options.workers is not None and options.workers < 1:
        raise InputError("--workers must be at least 1.")
    methods = evaluate_runs.method_runs(options)
    for folder in filter(None, [options.trec, options.export]):
        _make_folder(folder)

    with (
        scan(options.source, options.labels, rule) as found,
        temporary_workspace(found.read) as workspace,
    ):
        terminal.tell_of(found)
        runs = evaluate_runs.all_runs(options, methods, found.dataset, workspace.store)
        reading.check_baseline([run.name for run in runs])
        spec = ExperimentSpec(protocol=protocol, runs=runs)
        experiment = Experiment(spec, found.dataset, workspace, keep_distances=bool(options.trec))
        terminal.run_with_progress(experiment, options.workers)
        report = Report(experiment.trial, experiment.results(), reading)
        bundle = bundle_of(report, options.source.resolve().name, found.read, options.paper)

        # Files first: printing ends the command if its reader, such as `head`, has left.
        if options.trec:
            _write_trec(options.trec, experiment, report)
        if options.export:
            for name, export in bundle.files().items():
                _write(options.export / name, export.parts())
        if options.json:
            skipped = [entry._asdict() for entry in found.skipped]
            print(json.dumps(report_json(report) | {"skipped": skipped}, indent=2))
        else:
            _print_report(bundle)


def _print_report(bundle: Bundle) -> None:
    conclusion = conclude(bundle.report)
    terminal.print_text(conclusion.headline, "bold")
    for sentence in filter(None, [conclusion.detail, *caveats(bundle.report)]):
        terminal.print_text(sentence)
    for sheet in [*tables.all_tables(bundle.report), *bundle.more_sheets]:
        terminal.print_sheet(sheet)


def _write_trec(folder: Path, experiment: Experiment, report: Report) -> None:
    writer, rankings = TrecWriter(report.trial), experiment.full_rankings()
    terminal.run_with_progress(rankings)
    _write(folder / "qrels.txt", writer.qrels())
    # A method's only run is filed under the method's name, whatever was set.
    uses = Counter(run.method for run in report.runs)
    names = [
        run.method if run.method and uses[run.method] == 1 else run.name for run in report.runs
    ]
    for name, stem in zip(report.names, file_stems(names), strict=True):
        ranker, blocks = rankings.ranker(name), query_blocks(report.trial)
        lines = (lines for block in blocks for lines in writer.full_run(name, ranker, block))
        _write(folder / f"{stem}.run", lines)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _write(path: Path, parts: Iterable[bytes]) -> None:
    try:
        with path.open("wb") as file:
            file.writelines(parts)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
