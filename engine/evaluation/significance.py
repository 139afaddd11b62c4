"""Two-sided tests of whether two runs differ, given their scores on the same queries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from engine.arrays import Floats
from engine.evaluation import bootstrap

TestName: TypeAlias = Literal["paired-t", "wilcoxon", "randomisation", "unpaired-t"]

SIGN_FLIPS = 9999
EXACT_UP_TO = 13  # with this many queries or fewer, every pattern of signs is tried


class Outcomes(NamedTuple):
    """One value for each pair of runs."""

    statistic: Floats  # positive where the first run scores higher
    p: Floats
    interval: Floats  # of the mean difference: pairs × 2


def differences(first: Floats, second: Floats) -> Floats:
    """Rounded, so that 0.3 − 0.2 ties with 0.2 − 0.1, and equal scores differ by exactly 0."""
    return np.round(first - second, 12)


def paired_t(first: Floats, second: Floats) -> Outcomes:
    gaps = differences(first, second)
    count = gaps.shape[1]
    return _t_test(gaps, _variance(gaps) / count, np.full(len(gaps), count - 1.0))


def unpaired_t(first: Floats, second: Floats) -> Outcomes:
    """Equation 8 of Al-Jubouri and Du, with Welch's degrees of freedom."""
    count = first.shape[1]
    a, b = _variance(first) / count, _variance(second) / count
    with np.errstate(invalid="ignore"):
        freedom = (count - 1) * (a + b) ** 2 / (a**2 + b**2)
    return _t_test(differences(first, second), a + b, freedom)


def wilcoxon(first: Floats, second: Floats) -> Outcomes:
    from scipy import stats  # slow to import, and the default test does without

    gaps = differences(first, second)
    sizes = np.where(gaps == 0, np.nan, np.abs(gaps))
    signed_ranks = np.sign(gaps) * np.nan_to_num(stats.rankdata(sizes, axis=1, nan_policy="omit"))
    if gaps.shape[1] <= EXACT_UP_TO:  # SciPy tries every pattern too, but far more slowly
        p = _sign_flip_p(signed_ranks)
    else:
        p = np.array([stats.wilcoxon(row).pvalue if row.any() else 1.0 for row in gaps])
    return Outcomes(signed_ranks.sum(axis=1), p, bootstrap.intervals(gaps))


def randomisation(first: Floats, second: Floats) -> Outcomes:
    gaps = differences(first, second)
    return Outcomes(gaps.mean(axis=1), _sign_flip_p(gaps), bootstrap.intervals(gaps))


def effect_sizes(first: Floats, second: Floats) -> Floats:
    """Cohen's d for paired scores: 0 without a difference, NaN for one that never varies."""
    gaps = differences(first, second)
    spread = np.sqrt(_variance(gaps))
    undefined = np.where(gaps.any(axis=1), np.nan, 0.0)
    return np.divide(gaps.mean(axis=1), spread, out=undefined, where=spread > 0)


def holm(p: Floats) -> Floats:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _variance(scores: Floats) -> Floats:
    """The sample variance, exactly 0 for a single score or equal ones."""
    return (scores - scores[:, :1]).var(axis=1, ddof=min(1, scores.shape[1] - 1))


def _t_test(gaps: Floats, squared_error: Floats, freedom: Floats) -> Outcomes:
    from scipy import special  # a report on a single run does without

    mean, error = gaps.mean(axis=1), np.sqrt(squared_error)
    varies = error > 0
    t = np.divide(mean, error, out=np.sign(mean), where=varies)
    # With no spread t is undefined, and two queries that gain alike would prove a difference
    # beyond doubt. The chance that all would agree by luck is the honest p.
    by_luck = np.where(mean == 0, 1, 0.5 ** (gaps.shape[1] - 1))
    p = np.where(varies, 2 * special.stdtr(freedom, -np.abs(t)), by_luck)
    margin = np.where(varies, special.stdtrit(freedom, (1 + bootstrap.CONFIDENCE) / 2) * error, 0)
    return Outcomes(t, p, np.column_stack([mean - margin, mean + margin]))


def _sign_flip_p(values: Floats) -> Floats:
    """How often a row's sum is as far from 0 when its values take random signs."""
    count = values.shape[1]
    observed = np.abs(values.sum(axis=1, keepdims=True)) - 1e-9

    def as_extreme(flipped: np.ndarray) -> Floats:
        return (np.abs(values @ (1.0 - 2 * flipped).T) >= observed).sum(axis=1)

    if count <= EXACT_UP_TO:
        return as_extreme(np.arange(2**count)[:, None] >> np.arange(count) & 1) / 2**count
    generator = np.random.default_rng(0)
    extreme = np.ones(len(values))  # the observed signs are one of the patterns
    for size in bootstrap.batches(SIGN_FLIPS, count):
        extreme += as_extreme(generator.integers(2, size=(size, count), dtype=bool))
    return extreme / (SIGN_FLIPS + 1)


@dataclass(frozen=True)
class SignificanceTest:
    name: TestName
    title: str
    definition: str
    run: Callable[[Floats, Floats], Outcomes]  # both are pairs × queries


TESTS: dict[TestName, SignificanceTest] = {
    test.name: test
    for test in [
        SignificanceTest(
            "paired-t",
            "paired t-test",
            "Asks whether the mean of the per-query differences is far from 0, given how much "
            "they vary. Both runs answer the same queries, so this is the default.",
            paired_t,
        ),
        SignificanceTest(
            "wilcoxon",
            "Wilcoxon signed-rank test",
            "Ranks the per-query differences by size, and asks whether one run wins the larger "
            "share of the ranks. It drops ties, and speaks of typical queries, not of means.",
            wilcoxon,
        ),
        SignificanceTest(
            "randomisation",
            "paired randomisation test",
            f"Swaps the two runs' scores on random queries {SIGN_FLIPS:,} times, and counts how "
            "often the means then differ as much as they really do.",
            randomisation,
        ),
        SignificanceTest(
            "unpaired-t",
            "unpaired t-test",
            "The test of Al-Jubouri and Du, who use it without correction. It ignores that the "
            "runs share their queries, so use it only to replicate them.",
            unpaired_t,
        ),
    ]
}
