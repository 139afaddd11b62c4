import html
import re

import pytest

from engine.pipeline.spec import ExperimentSpec, FusedRun, MethodRun, sweep
from retrieval.jobs.models import Job
from retrieval.results.viewing import Viewing
from retrieval.sharing.links import create_link
from retrieval.storage.arrays import ArrayStore
from tests.support.experiments import spec_of

QUERY = 3


def why(viewing, run=0, rank=1):
    found = viewing.report.runs[run].rankings.results(QUERY)[rank - 1]
    return viewing.url("explanations:match", run, QUERY, found)


@pytest.fixture
def client(client, viewer):
    client.force_login(viewer)
    return client


def test_shares_add_up_to_the_stored_distance(client, run_experiment):
    presets = ["shapes-55", "centroids-mdl", "codebook", "codebook-plus"]
    viewing = Viewing(run_experiment(spec_of(*presets)))
    for run, result in enumerate(viewing.report.runs):
        response = client.get(why(viewing, run, rank=2))
        total = sum(share["value"] for share in response.context["shares"])
        assert total == pytest.approx(result.rankings.distances[QUERY, 1], rel=1e-4)
        assert f"{result.name} ranks this image 2nd" in response.text
        assert ("description length against K" in response.text) == (run == 1)
        assert ("grid puzzle" in response.text) == (run >= 2)


def test_what_re_ranking_did_is_shown_apart(client, run_experiment):
    runs = sweep("centroids-55", {"rerank": ["none", "expansion"]})
    viewing = Viewing(run_experiment(ExperimentSpec(runs=runs)))
    plain = viewing.report.runs[0].rankings
    gains = []
    for rank, found in enumerate(viewing.report.runs[1].rankings.results(QUERY), start=1):
        context = client.get(why(viewing, 1, rank)).context
        before = plain.results(QUERY).tolist().index(found)
        assert (context["standing"].first_rank, context["standing"].rank) == (before + 1, rank)
        assert context["distance"] == pytest.approx(plain.distances[QUERY, before], rel=1e-4)
        gains.append(context["standing"].gain)
    assert any(gains)


def test_a_run_with_no_breakdown_still_shows_the_pair(client, run_experiment):
    parts = [MethodRun.of("color-histogram"), MethodRun.of("random")]
    spec = ExperimentSpec(runs=[parts[0], FusedRun(name="Both", parts=parts)])
    viewing = Viewing(run_experiment(spec))
    for run in (0, 1):
        page = client.get(why(viewing, run)).text
        assert "does not take its distance apart" in page
        assert viewing.preview(QUERY) in page


def test_lost_descriptors_are_reported_and_no_job_starts(client, run_experiment):
    experiment = run_experiment(spec_of("codebook"))
    for file in experiment.engine().kept_files():
        if file.startswith("descriptors/"):
            ArrayStore(experiment.owner_id).delete(file)
    assert "no longer stored" in client.get(why(Viewing(experiment))).text
    assert not Job.objects.active().exists()


def test_a_held_out_query_is_explained_and_is_no_match_itself(client, run_experiment):
    viewing = Viewing(run_experiment(spec_of("codebook", kind="split", queries=3)))
    (query, other, _), rankings = viewing.report.trial.queries, viewing.report.runs[0].rankings
    response = client.get(viewing.url("explanations:match", 0, query, rankings.top[0, 0]))
    assert response.context["distance"] == pytest.approx(rankings.distances[0, 0])
    assert client.get(viewing.url("explanations:match", 0, query, other)).status_code == 404


def test_what_does_not_exist_or_may_not_be_seen_is_not_found(client, finished_experiment, outsider):
    viewing = Viewing(finished_experiment)
    for arguments in [(2, 0, 1), (0, 12, 1), (0, 0, 12), (0, 1, 1)]:
        assert client.get(viewing.url("explanations:match", *arguments)).status_code == 404
    client.force_login(outsider)
    assert client.get(why(viewing)).status_code == 404


def test_a_share_link_opens_every_page_and_leads_nowhere_else(client, run_experiment):
    experiment = run_experiment(spec_of("codebook"))
    viewing = Viewing(experiment, token=create_link(experiment).token)
    client.logout()
    for url in [
        why(viewing),
        viewing.url("explanations:image", 0, QUERY),
        viewing.url("explanations:walls", 0, "codes"),
        viewing.url("explanations:wall", 0, "clusters", 1),
    ]:
        response = client.get(url)
        assert response.status_code == 200
        targets = re.findall(r'(?:href|src)="([^"#]+)"', response.text.partition("<main")[2])
        assert len(targets) > 10
        assert all(html.unescape(target).startswith(("/shared/", "?")) for target in targets)
