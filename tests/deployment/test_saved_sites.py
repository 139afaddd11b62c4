"""Data folders that earlier releases wrote still open, with the same results."""

import json
import shutil
from pathlib import Path

import pytest
import requests

SAVED = sorted((Path(__file__).parent / "saved_sites").iterdir())
SCORES = """
    from engine.evaluation.metrics import METRICS
    from retrieval.experiments.models import Experiment

    report = Experiment.objects.get(pk=experiment).report()
    result = {
        run.name: [METRICS[name].score(report.hits(number), 10).mean() for name in ("P@k", "mAP")]
        for number, run in enumerate(report.runs)
    }
"""


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)
def test_a_saved_site_opens(saved, site):
    expected = json.loads((saved / "expected.json").read_text())
    shutil.copytree(saved / "data", site.data_dir)

    site.serve("--workers", 0)

    session = site.sign_in()
    for path in (f"/collections/{expected['collection']}/", expected["search_path"]):
        assert "thumbnails/" in session.get(site.url + path).text
    for path in ("", "queries/0/", "images/0/thumbnail"):
        assert requests.get(site.url + expected["share_path"] + path).ok
    scores = site.python(SCORES, experiment=expected["experiment"])
    assert scores == {name: pytest.approx(pair) for name, pair in expected["scores"].items()}
    assert site.cbir("verify").returncode == 0
