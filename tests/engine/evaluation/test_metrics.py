import ir_measures
import numpy as np
import pytest
from ir_measures import AP, RR, IPrec, P, R, Rprec, nDCG

from engine.evaluation.exports.trec import TrecWriter, identifier
from engine.evaluation.metrics import RECALL_LEVELS
from engine.evaluation.options import ReportOptions
from engine.evaluation.protocols import Protocol
from engine.evaluation.report import Report
from tests.support.evaluation import MatrixRanker, dataset_of, item, noisy_ranker, run_of

COPIES = [item("a", "big cats", pixels="same"), item("b", "big cats", pixels="same")]
DATASET = dataset_of({"big cats": 60, "猫": 45, "50%": 4, "lonely": 1, "": 15}, COPIES)


def oracle(measures, trial, ranker):
    """Measures × queries, by ir-measures from the exported files."""
    writer = TrecWriter(trial)
    qrels = ir_measures.read_trec_qrels(b"".join(writer.qrels()).decode())
    lines = b"".join(writer.full_run("my run", ranker, trial.queries)).decode()
    found = ir_measures.iter_calc(measures, qrels, ir_measures.read_trec_run(lines))
    values = {(result.measure, result.query_id): result.value for result in found}
    names = [identifier(trial.dataset[query].path) for query in trial.queries]
    return np.array([[values[measure, name] for name in names] for measure in measures])


@pytest.mark.parametrize("kind", ["leave-one-out", "split", "known-item"])
@pytest.mark.parametrize("k", [1, 10, 500])
@pytest.mark.parametrize("cut_off", [np.inf, -0.5])
def test_metrics_equal_ir_measures_with_ties_and_partial_runs(kind, k, cut_off):
    trial = Protocol(kind=kind).trial(DATASET)
    ranker = noisy_ranker(trial, skill=1)
    ranker.matrix[ranker.matrix > cut_off] = np.inf
    report = Report(trial, [run_of("run", trial, ranker)], ReportOptions(k=k))
    expected = oracle([P @ k, AP, R @ k, Rprec, nDCG @ k, RR], trial, ranker)
    np.testing.assert_allclose(report.all_scores[0, :6], expected, atol=1e-9)


def test_the_precision_recall_curve_equals_ir_measures():
    trial = Protocol().trial(DATASET)
    ranker = noisy_ranker(trial, skill=1)
    report = Report(trial, [run_of("run", trial, ranker)])
    expected = oracle([IPrec @ float(level) for level in RECALL_LEVELS], trial, ranker)
    np.testing.assert_allclose(report.curves[0], expected, atol=1e-9)


def test_normalised_rank_runs_from_perfect_to_last():
    trial = Protocol().trial(dataset_of({"cats": 3, "": 8}))
    same = trial.classes.of[:, None] == trial.classes.of
    matrices = [1.0 - same, 1.0 * same, np.where(same, np.inf, 0)]
    runs = [run_of(str(n), trial, MatrixRanker(matrix)) for n, matrix in enumerate(matrices)]
    report = Report(trial, runs, ReportOptions(metric="normalised-rank"))
    # Two relevant images among ten, at ranks 9 and 10: (19 − 3) ÷ (10 · 2).
    assert report.means == pytest.approx([0, 0.8, 0.8])
    assert report.standings[0] == 0
    assert report.comparisons[0].wins == 3


def test_a_metric_can_be_named_as_tables_print_it():
    assert ReportOptions(metric="ndcg@20") == ReportOptions(metric="nDCG@k", k=20)
