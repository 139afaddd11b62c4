from django.urls import reverse

from retrieval.experiments.launching import launch
from retrieval.experiments.models import Experiment
from retrieval.jobs.models import Job
from tests.support.experiments import spec_of

MARKUP = '<b class="x">R&D</b>'


def test_the_page_shows_progress_and_then_the_results(sample_collection, owner, client, run_jobs):
    client.force_login(owner)
    experiment = launch(sample_collection.current_version, spec_of("random"), owner)
    page = client.get(experiment.get_absolute_url()).text
    assert "<progress" in page
    assert "Cancel" in page
    run_jobs()
    response = client.get(experiment.get_absolute_url())
    assert response.url == reverse("results:overview", args=[experiment.pk])


def test_a_viewer_follows_progress_but_cannot_cancel(sample_collection, owner, viewer, client):
    job = launch(sample_collection.current_version, spec_of("random"), owner).job
    client.force_login(viewer)
    assert client.get(reverse("jobs:progress", args=[job.pk])).status_code == 200
    assert client.post(reverse("jobs:cancel", args=[job.pk])).status_code == 404


def test_lists_show_the_best_run_to_members_only(finished_experiment, viewer, outsider, client):
    headline = f"{finished_experiment.report().means.max():.3f}"
    client.force_login(viewer)
    for query in ({}, {"collection": finished_experiment.collection.pk}):
        assert headline in client.get(reverse("experiments:list"), query).text
    client.force_login(outsider)
    assert "No experiments yet" in client.get(reverse("experiments:list")).text


def test_names_and_notes_stay_text(finished_experiment, editor, client):
    client.force_login(editor)
    edit = reverse("experiments:edit", args=[finished_experiment.pk])
    assert "name of 1 to" in client.post(edit, {"name": " "}).text
    client.post(edit, {"name": MARKUP, "notes": MARKUP})
    assert Experiment.objects.get().notes == MARKUP
    for url in [
        edit,
        finished_experiment.get_absolute_url(),
        reverse("experiments:list"),
        reverse("experiments:delete", args=[finished_experiment.pk]),
        reverse("experiments:runs", args=[finished_experiment.collection.pk]),
        reverse("dashboard:home"),
    ]:
        page = client.get(url, follow=True).text
        assert MARKUP not in page
        assert "R&amp;D" in page


def test_deleting_says_what_goes_and_stops_the_job(sample_collection, owner, client):
    experiment = launch(sample_collection.current_version, spec_of("random"), owner, notes="Hm.")
    client.force_login(owner)
    url = reverse("experiments:delete", args=[experiment.pk])
    page = client.get(url).text
    assert "1 run, with the work done so far" in page
    assert "Its notes" in page
    client.post(url)
    assert not Experiment.objects.exists()
    assert not Job.objects.filter(housekeeping=False).exists()
