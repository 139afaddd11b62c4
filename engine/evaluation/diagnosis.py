"""Where a run goes wrong: which classes it confuses, and which labels look doubtful."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.arrays import Integers
from engine.evaluation.rankings import NO_IMAGE, TOP
from engine.evaluation.report import Report
from engine.evaluation.trial import UNLABELLED

NEIGHBOURS = 10
FEWEST_NEIGHBOURS = 3  # in a smaller class, a majority of strangers means nothing


class Confusion:
    """The classes of each query's first results. Classes are numbered as in `Trial.classes`."""

    def __init__(self, report: Report, run: int) -> None:
        trial = report.trial
        self.depth = min(report.k, TOP)
        self.labels = [key or UNLABELLED for key in trial.classes.keys]
        self._queries = trial.queries
        self._top = report.runs[run].rankings.top[:, : self.depth]
        self._asked = trial.classes.of[trial.queries]
        self._found = np.where(self._top == NO_IMAGE, NO_IMAGE, trial.classes.of[self._top])
        rows, ranks = np.nonzero(self._top != NO_IMAGE)
        asked, found = self._asked[rows].tolist(), self._found[rows, ranks].tolist()
        self.counts = Counter(zip(asked, found, strict=True))
        self._totals = Counter(asked)

    @property
    def query_classes(self) -> list[int]:
        return sorted(set(self._asked.tolist()))

    def share(self, asked: int, found: int) -> float:
        """The part of the results for one class's queries that is of another."""
        return self.counts[asked, found] / max(self._totals[asked], 1)

    def mistakes(self) -> list[tuple[int, int]]:
        """The cells off the diagonal that hold anything, largest share first."""
        cells = [cell for cell in self.counts if cell[0] != cell[1]]
        return sorted(cells, key=lambda cell: (-self.share(*cell), cell))

    def pairs(self, asked: int, found: int) -> Integers:
        """Rows of (query, result, rank) behind one cell, the highest ranked first."""
        ranks, rows = np.nonzero(((self._asked == asked)[:, None] & (self._found == found)).T)
        return np.column_stack([self._queries[rows], self._top[rows, ranks], ranks + 1])


@dataclass(frozen=True)
class Suspect:
    row: int  # among the queries
    label: str  # the class that its neighbours suggest
    votes: int
    neighbours: int


def possibly_mislabelled(report: Report, run: int) -> list[Suspect]:
    """Queries whose neighbours mostly belong to one other class, the clearest cases first.

    No more neighbours are asked than the query has classmates, or every small class would be here.
    """
    classes, rankings = report.trial.classes, report.runs[run].rankings
    suspects = []
    for row, query in enumerate(report.trial.queries):
        asked = min(NEIGHBOURS, int(rankings.relevant_counts[row]))
        votes = Counter(classes.of[rankings.results(row, asked)].tolist())
        if asked < FEWEST_NEIGHBOURS or not votes:
            continue
        [(winner, count)] = votes.most_common(1)
        if 2 * count > asked and winner != classes.of[query] and classes.keys[winner]:
            suspects.append(Suspect(row, classes.keys[winner], count, asked))
    return sorted(suspects, key=lambda suspect: -suspect.votes / suspect.neighbours)
