"""The default method's figures, and what re-ranking costs small classes."""

import numpy as np
import pytest

from engine.evaluation.exports.records import report_json
from engine.evaluation.protocols import Protocol
from engine.images.scan import scan
from engine.pipeline.local import evaluate
from engine.pipeline.spec import ExperimentSpec, sweep

pytestmark = pytest.mark.figures


def metrics(found, runs, **protocol):
    spec = ExperimentSpec(protocol=Protocol(**protocol), runs=runs)
    report = evaluate(spec, found.dataset, found.read)
    return [run["metrics"] for run in report_json(report)["runs"]]


@pytest.mark.parametrize(
    ("name", "plain_precision", "precision", "mean_average_precision"),
    [("wang", 0.92, 0.94, 0.91), ("caltech6", 0.98, 0.98, 0.97), ("corel-2k", 0.66, 0.69, 0.51)],
)
def test_precision(datasets, name, plain_precision, precision, mean_average_precision):
    runs = sweep("shapes-plus") + sweep("shapes-plus", {"rerank": ["none"]})
    with scan(datasets / name) as found:
        default, plain = metrics(found, runs)
    assert plain["P@10"] >= plain_precision
    assert default["P@10"] >= precision
    assert default["mAP"] >= mean_average_precision


@pytest.mark.parametrize("preset", ["shapes-plus", "shapes-55", "color-histogram"])
def test_reranking_costs_classes_of_four_at_most_a_hundredth(datasets, preset):
    runs = sweep(preset, {"rerank": ["none", "diffusion", "expansion"]})
    with scan(datasets / "corel-2k") as found:
        draws = [metrics(found, runs, per_class=4, seed=seed) for seed in range(10)]
    plain, *reranked = np.mean([[run["mAP"] for run in draw] for draw in draws], axis=0)
    assert min(reranked) >= plain - 0.01
