"""Users and jobs, for tests that run the site in their own process."""

import pytest
from django.contrib.auth.models import User

from benchmarks.site import PASSWORD
from retrieval.jobs.claims import claim_next
from retrieval.jobs.runner import run_chunk


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner", password=PASSWORD)


@pytest.fixture
def editor(db):
    return User.objects.create_user("editor", password=PASSWORD)


@pytest.fixture
def viewer(db):
    return User.objects.create_user("viewer", password=PASSWORD)


@pytest.fixture
def outsider(db):
    return User.objects.create_user("outsider", password=PASSWORD)


@pytest.fixture
def run_jobs(db):
    """Call it to do every queued job, clean-ups included. Unexpected errors are raised."""

    def run():
        while chunk := claim_next("test"):
            run_chunk(chunk)

    return run
