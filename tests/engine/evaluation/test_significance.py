import numpy as np
import pytest
from scipy import stats

from engine.evaluation import bootstrap, significance
from engine.evaluation.significance import TESTS


def precisions(count, seed):
    """Two runs' scores in steps of a tenth, so with ties and zero differences."""
    hits = np.random.default_rng(seed).binomial(10, [[0.62], [0.55]], size=(2, count))
    return hits[:1] / 10, hits[1:] / 10


@pytest.mark.parametrize("count", [5, 30, 400])
def test_t_tests_equal_scipys(count):
    first, second = precisions(count, seed=count)
    for ours, theirs in [
        (significance.paired_t(first, second), stats.ttest_rel(first[0], second[0])),
        (significance.unpaired_t(first, second), stats.ttest_ind(*first, *second, equal_var=False)),
    ]:
        assert ours.statistic[0] == pytest.approx(theirs.statistic, rel=1e-9)
        assert ours.p[0] == pytest.approx(theirs.pvalue, rel=1e-8)
        assert ours.interval[0] == pytest.approx(tuple(theirs.confidence_interval()))


@pytest.mark.parametrize("count", [5, 9, 30, 400])
def test_wilcoxon_equals_scipys(count):
    first, second = precisions(count, seed=count)
    theirs = stats.wilcoxon(np.round(10 * (first - second)[0]))
    assert significance.wilcoxon(first, second).p[0] == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize(("count", "tolerance"), [(11, 1e-12), (16, 0.015)])
def test_randomisation_equals_scipys_exact_test(count, tolerance):
    first, second = precisions(count, seed=3)
    gaps = np.round(10 * (first - second))
    theirs = stats.permutation_test(gaps, np.sum, permutation_type="samples", n_resamples=np.inf)
    ours = significance.randomisation(first, second)
    assert ours.p[0] == pytest.approx(theirs.pvalue, abs=tolerance)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("scores", [[0.3], [1.0] * 20, np.linspace(0, 1, 20)])
def test_identical_scores_give_no_difference_and_no_nan(test, scores):
    outcome = TESTS[test].run(np.array([scores]), np.array([scores]))
    assert (outcome.statistic[0], outcome.p[0]) == (0, 1)
    assert outcome.interval[0, 0] <= 0 <= outcome.interval[0, 1]


@pytest.mark.parametrize("test", TESTS)
def test_two_queries_that_gain_alike_prove_nothing(test):
    assert TESTS[test].run(np.array([[0.3, 0.3]]), np.array([[0.2, 0.2]])).p[0] == 0.5


def test_effect_size_is_the_mean_difference_over_its_spread():
    first = np.array([[0.5, 0.7, 0.9], [0.4, 0.4, 0.4], [0.5, 0.5, 0.5]])
    effects = significance.effect_sizes(first, np.full((3, 3), 0.4))
    np.testing.assert_allclose(effects, [1.5, 0, np.nan])


def test_holm_steps_down_and_keeps_order():
    adjusted = significance.holm(np.array([0.04, 0.005, 0.03, 0.01, 0.7]))
    assert adjusted == pytest.approx([0.09, 0.025, 0.09, 0.04, 0.7])


def test_bootstrap_intervals_agree_with_scipys():
    scores = np.random.default_rng(0).beta(0.5, 2, size=(2, 300))
    theirs = stats.bootstrap([scores], np.mean, axis=-1, method="percentile", random_state=0)
    expected = np.transpose(theirs.confidence_interval)
    np.testing.assert_allclose(bootstrap.intervals(scores), expected, atol=0.003)
