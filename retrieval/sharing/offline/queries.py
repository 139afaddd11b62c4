"""The ranked images that an offline report has room for."""

import json
from itertools import chain, zip_longest
from typing import Any

from engine.evaluation.plots.strips import telling_queries
from engine.evaluation.report import Report
from engine.evaluation.tables import marked_name
from retrieval.results.viewing import Viewing

RESULTS_SHOWN = 10


def queries_within(viewing: Viewing, room: int) -> dict[str, Any]:
    """What static/js/offline.js browses: as many queries as fit in `room` bytes of JSON."""
    report = viewing.report
    packed: dict[str, Any] = {
        "runs": [marked_name(report, run) for run in range(len(report.runs))],
        "standings": report.standings,
        "classes": list(report.trial.class_rows),
        "metric": report.metric_label,
        "higherIsBetter": report.metric.higher_is_better,
        "queries": [],
        "images": {},
    }
    room -= _size(packed)
    for row in _by_priority(report):
        query = _query(viewing, row)
        needed = {query["position"], *chain.from_iterable(query["results"])}
        images = {p: _image(viewing, p) for p in sorted(needed) if p not in packed["images"]}
        room -= _size(query) + _size(images)
        if room < 0:
            break
        packed["queries"].append(query)
        packed["images"] |= images
    return packed


def _by_priority(report: Report) -> list[int]:
    """The overview's examples, then each class in turn.

    Rows are in order of content hash, so the first of a class are a fair sample of it.
    """
    in_turn = chain.from_iterable(zip_longest(*report.trial.class_rows.values()))
    rows = chain(telling_queries(report), (int(row) for row in in_turn if row is not None))
    return list(dict.fromkeys(rows))


def _query(viewing: Viewing, row: int) -> dict[str, Any]:
    report, trial = viewing.report, viewing.report.trial
    position = int(trial.queries[row])
    results = [run.rankings.results(row, RESULTS_SHOWN) for run in report.runs]
    return {
        "position": position,
        "label": viewing.class_numbers[trial.label(position)],
        "scores": report.scores[:, row].round(4).tolist(),
        "results": [found.tolist() for found in results],
        "hits": [trial.is_hit(position, found).astype(int).tolist() for found in results],
    }


def _image(viewing: Viewing, position: int) -> dict[str, str]:
    trial = viewing.report.trial
    return {
        "path": trial.dataset[position].path,
        "label": trial.label(position),
        "source": viewing.thumbnail(position),
    }


def _size(value: object) -> int:
    return len(json.dumps(value))
