import pytest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from retrieval.jobs.models import Job, Worker
from retrieval.jobs.templatetags.jobs import rough_duration


def test_progress_warns_until_a_worker_runs_and_reloads_at_the_end(
    client, owner, start_job, run_jobs
):
    client.force_login(owner)
    url = reverse("jobs:progress", args=[start_job([1]).pk])
    assert "No worker is running" in client.get(url).text

    Worker.objects.create(name="worker", heartbeat=timezone.now())
    assert "Waiting for a worker" in client.get(url).text

    run_jobs()
    assert client.get(url).headers["HX-Refresh"] == "true"


def test_the_owner_cancels_and_retries(client, owner, start_job):
    client.force_login(owner)
    job = start_job([1])

    for action, state in [("cancel", "cancelled"), ("retry", "queued")]:
        client.post(reverse(f"jobs:{action}", args=[job.pk]))
        assert Job.objects.get().state == state


def test_an_outsider_finds_no_job(client, outsider, start_job):
    client.force_login(outsider)
    job = start_job([1])

    assert client.get(reverse("jobs:progress", args=[job.pk])).status_code == 404
    assert client.post(reverse("jobs:cancel", args=[job.pk])).status_code == 404
    assert client.post(reverse("jobs:retry", args=[job.pk])).status_code == 404


def test_an_error_stays_text(owner, start_job):
    job = start_job([1])
    job.state, job.error = "failed", "<b>.jpg is empty."

    html = render_to_string("jobs/progress.html", {"job": job, "user": owner})

    assert "&lt;b&gt;.jpg is empty." in html
    assert "Retry" in html


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (3, "a few seconds"),
        (43, "about 45 seconds"),
        (90, "about 2 minutes"),
        (1e4, "about 3 hours"),
    ],
)
def test_durations_are_rough(seconds, words):
    assert rough_duration(seconds) == words
