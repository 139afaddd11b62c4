import numpy as np
import pytest

from engine.evaluation.diagnosis import Confusion, possibly_mislabelled
from engine.evaluation.protocols import Protocol
from engine.evaluation.report import Report
from tests.support.evaluation import MatrixRanker, dataset_of, item, report_of, run_of


def test_confusion_has_precision_on_its_diagonal_and_pairs_behind_each_cell():
    report = report_of({"a": 1})
    confusion = Confusion(report, 0)
    assert [confusion.share(n, n) for n in range(3)] == pytest.approx(report.class_means[0])
    asked, found = confusion.mistakes()[0]
    pairs = confusion.pairs(asked, found)
    assert len(pairs) == confusion.count(asked, found)
    for query, result, rank in pairs:
        assert list(report.trial.classes.of[[query, result]]) == [asked, found]
        assert report.runs[0].rankings.top[query, rank - 1] == result


def test_only_the_image_among_strangers_is_possibly_mislabelled():
    stray = item("really a dog", "cats")
    trial = Protocol().trial(dataset_of({"cats": 12, "dogs": 12, "rare": 4, "pair": 2}, [stray]))
    looks = np.array(["dogs" if image == stray else image.label for image in trial.dataset])
    ranker = MatrixRanker(1.0 * (looks[:, None] != looks))
    [suspect] = possibly_mislabelled(Report(trial, [run_of("a", trial, ranker)]), 0)
    assert trial.dataset[trial.queries[suspect.row]] == stray
    assert (suspect.label, suspect.votes, suspect.neighbours) == ("dogs", 10, 10)
