import pytest

from tests.retrieval.security.world import build_world


@pytest.fixture
def world(owner, editor, viewer, administrator, run_jobs):
    return build_world(owner, editor, viewer, administrator, run_jobs)
