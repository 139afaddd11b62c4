"""Images and rankings in the form that templates show them."""

from collections.abc import Iterable
from dataclasses import dataclass

from engine.evaluation.tables import marked_name
from retrieval.results.viewing import Viewing


@dataclass(frozen=True)
class Picture:
    position: int
    path: str
    label: str
    thumbnail: str
    url: str
    rank: int = 0
    relevant: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(frozen=True)
class Strip:
    run: int
    name: str
    score: float
    results: list[Picture]


def query_picture(viewing: Viewing, position: int, url: str = "") -> Picture:
    return _picture(viewing, position, url or viewing.url("results:query", position))


def result_picture(viewing: Viewing, run: int, query: int, position: int, rank: int) -> Picture:
    """It links to why the two images matched."""
    url = viewing.url("explanations:match", run, query, position)
    return _picture(
        viewing, position, url, rank, bool(viewing.report.trial.is_hit(query, position))
    )


def strips(viewing: Viewing, row: int, runs: Iterable[int], top: int = 10) -> list[Strip]:
    report = viewing.report
    query = int(report.trial.queries[row])

    def results(run: int) -> list[Picture]:
        ranked = enumerate(report.runs[run].rankings.results(row, top).tolist(), start=1)
        return [result_picture(viewing, run, query, position, rank) for rank, position in ranked]

    return [
        Strip(run, marked_name(report, run), float(report.scores[run, row]), results(run))
        for run in runs
    ]


def side_by_side(viewing: Viewing, row: int, runs: Iterable[int]) -> dict[str, object]:
    """What `results/parts/side_by_side.html` shows."""
    position = int(viewing.report.trial.queries[row])
    return {"query": query_picture(viewing, position), "strips": strips(viewing, row, runs)}


def _picture(
    viewing: Viewing, position: int, url: str, rank: int = 0, relevant: bool = False
) -> Picture:
    trial = viewing.report.trial
    path, label = trial.dataset[position].path, trial.label(position)
    return Picture(position, path, label, viewing.thumbnail(position), url, rank, relevant)
