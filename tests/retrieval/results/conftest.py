import pytest

from retrieval.results.viewing import Viewing


@pytest.fixture
def viewing(finished_experiment):
    return Viewing(finished_experiment)


@pytest.fixture
def visit(client, viewer, viewing):
    """Gets a result page as a viewer, and checks its status."""
    client.force_login(viewer)

    def get(name, *arguments, status=200, of=viewing, **query):
        response = client.get(of.path(f"results:{name}", *arguments), query)
        assert response.status_code == status
        return response

    return get
