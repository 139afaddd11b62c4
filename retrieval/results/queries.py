"""From a figure to the queries behind it, and from a query to its rankings."""

from typing import Any

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from engine.evaluation.diagnosis import Confusion
from engine.evaluation.plots import charts
from engine.evaluation.rankings import NOT_RETRIEVED, TOP
from engine.evaluation.report import average
from engine.evaluation.tables import marked_name
from retrieval.results.selection import Selection
from retrieval.results.strips import Picture, query_picture, result_picture, strips
from retrieval.results.viewing import Viewing

QUERIES_PER_PAGE = 36
RESULTS_PER_PAGE = 240
STRIP = 10
SORTS = {"worst": "Worst first", "best": "Best first", "difference": "Greatest difference"}


def queries(request: HttpRequest, viewing: Viewing) -> HttpResponse:
    report, selection = viewing.report, Selection.read(viewing, request.GET)
    page = Paginator(selection.rows.tolist(), QUERIES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "viewing": viewing,
        "selection": selection,
        "page": page,
        "cards": [_card(selection, row) for row in page],
        "means": [
            (marked_name(report, run), average(report.scores[run, selection.rows]))
            for run in selection.pair
        ],
        "sorts": [
            (title, selection.url("results:queries", sort=sort), sort == selection.choices.sort)
            for sort, title in SORTS.items()
            if sort != "difference" or selection.against is not None
        ],
        "mistaken_for": _mistaken_for(selection),
        "curves": charts.precision_recall(report, selection.label),
    }
    return render(request, "results/queries.html", context)


def query(request: HttpRequest, viewing: Viewing, position: int) -> HttpResponse:
    report, selection = viewing.report, Selection.read(viewing, request.GET)
    row, top = viewing.query_row(position), selection.choices.top
    runs = list(dict.fromkeys([*selection.pair, *report.standings]))
    page = Paginator(runs, RESULTS_PER_PAGE // max(top, STRIP)).get_page(request.GET.get("page"))
    context = {
        "viewing": viewing,
        "selection": selection,
        "query": query_picture(viewing, position),
        "preview": viewing.preview(position),
        "relevant": len(report.trial.relevant(position)),
        "copies": max(0, len(report.trial.left_out(position)) - 1),
        "page": page,
        "strips": strips(viewing, row, page, top),
        "lengths": [
            (length, selection.url("results:query", position, top=length), length == top)
            for length in (STRIP, 20, 50, TOP)
        ],
        "hardest": _hardest_to_find(viewing, selection.run, row, beyond=top),
        "back": selection.url("results:queries"),
        **_neighbours(selection, row),
    }
    return render(request, "results/query.html", context)


def _card(selection: Selection, row: int) -> dict[str, Any]:
    report = selection.viewing.report
    position = int(report.trial.queries[row])
    runs = []
    for run in selection.pair:
        hits = report.trial.is_hit(position, report.runs[run].rankings.results(row, STRIP))
        runs.append({"score": report.scores[run, row], "hits": hits.tolist(), "count": hits.sum()})
    url = selection.url("results:query", position)
    return {"query": query_picture(selection.viewing, position, url), "runs": runs}


def _mistaken_for(selection: Selection) -> list[tuple[str, str, str]]:
    """The classes that most often turn up among the chosen class's results."""
    if selection.label is None:
        return []
    table = Confusion(selection.viewing.report, selection.run)
    mistakes = table.mistakes()
    cells = mistakes[mistakes[:, 0] == table.labels.index(selection.label)]
    return [
        (table.labels[cell[1]], table.percent(*cell), selection.url("results:pairs", *cell))
        for cell in cells[:3].tolist()
    ]


def _neighbours(selection: Selection, row: int) -> dict[str, Any]:
    """Where a query stands in the list that led to it, with links to those on either side."""
    rows = selection.rows.tolist()
    if row not in rows:
        return {}
    index, positions = rows.index(row), selection.viewing.report.trial.queries
    links = {
        name: selection.url("results:query", positions[rows[index + step]])
        for name, step in [("previous", -1), ("next", 1)]
        if 0 <= index + step < len(rows)
    }
    return links | {"place": index + 1, "places": len(rows)}


def _hardest_to_find(viewing: Viewing, run: int, row: int, beyond: int) -> list[Picture]:
    """The relevant images that a run ranked last."""
    trial = viewing.report.trial
    position = int(trial.queries[row])
    relevant = trial.gallery[trial.relevant(position)]
    ranks = viewing.report.runs[run].rankings.ranks_of(row)
    far = [index for index in np.argsort(ranks) if beyond < ranks[index] < NOT_RETRIEVED][-STRIP:]
    return [result_picture(viewing, run, position, int(relevant[i]), int(ranks[i])) for i in far]
