"""Pairs of runs, tested as one family."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.arrays import Floats, Integers
from engine.evaluation.metrics import METRICS
from engine.evaluation.options import ReportOptions
from engine.evaluation.significance import TESTS, differences, effect_sizes, holm


@dataclass(frozen=True)
class Comparison:
    """Run `first` against run `second`, both given by index, on all queries or one class's."""

    first: int
    second: int
    label: str | None  # the class, or None for all queries
    difference: float  # first − second
    low: float
    high: float
    effect_size: float | None
    wins: int
    ties: int
    losses: int
    leads: bool  # whether the test leans towards `first`
    p: float
    adjusted_p: float
    alpha: float

    @property
    def verdict(self) -> Literal["better", "worse", "no significant difference", "no difference"]:
        if self.wins == self.losses == 0:
            return "no difference"
        if not self.significant:
            return "no significant difference"
        return "better" if self.leads else "worse"

    @property
    def significant(self) -> bool:
        return self.adjusted_p < self.alpha

    @property
    def mark(self) -> str:
        return {"better": "▲", "worse": "▼"}.get(self.verdict, "")

    def reversed(self) -> "Comparison":
        """The same finding, told from the other run's side."""
        return replace(
            self,
            first=self.second,
            second=self.first,
            difference=0 - self.difference,
            low=0 - self.high,
            high=0 - self.low,
            effect_size=self.effect_size and -self.effect_size,
            wins=self.losses,
            losses=self.wins,
            leads=not self.leads,
        )


def compare(
    scores: Floats,
    pairs: Sequence[tuple[int, int]],
    groups: Iterable[tuple[str | None, Integers]],
    options: ReportOptions,
) -> list[Comparison]:
    """Test pairs of rows of `scores` (runs × queries) on each group of queries."""
    if not pairs:
        return []
    family = [
        comparison
        for label, rows in groups
        for comparison in _test(scores[:, rows], pairs, label, options)
    ]
    if options.correction == "none":
        return family
    adjusted = holm(np.array([comparison.p for comparison in family]))
    return [replace(c, adjusted_p=float(p)) for c, p in zip(family, adjusted, strict=True)]


def by_cell(family: Iterable[Comparison]) -> Mapping[tuple[int, str | None], Comparison]:
    """Comparisons with one reference, by the other run and the class."""
    return {(comparison.first, comparison.label): comparison for comparison in family}


def _test(
    scores: Floats, pairs: Sequence[tuple[int, int]], label: str | None, options: ReportOptions
) -> Iterator[Comparison]:
    first, second = scores[np.transpose(pairs)]
    outcomes = TESTS[options.test].run(first, second)
    effects = effect_sizes(first, second)
    better = 1 if METRICS[options.metric].higher_is_better else -1
    for index, gaps in enumerate(differences(first, second)):
        yield Comparison(
            *pairs[index],
            label,
            difference=float(gaps.mean()),
            low=float(outcomes.interval[index, 0]),
            high=float(outcomes.interval[index, 1]),
            effect_size=None if np.isnan(effects[index]) else float(effects[index]),
            wins=int(np.count_nonzero(better * gaps > 0)),
            ties=int(np.count_nonzero(gaps == 0)),
            losses=int(np.count_nonzero(better * gaps < 0)),
            leads=bool(better * outcomes.statistic[index] > 0),
            p=float(outcomes.p[index]),
            adjusted_p=float(outcomes.p[index]),
            alpha=options.alpha,
        )
