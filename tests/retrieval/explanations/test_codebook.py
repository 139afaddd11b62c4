import io

import pytest
from PIL import Image

from engine.pipeline.spec import ExperimentSpec, MethodRun
from retrieval.results.viewing import Viewing


@pytest.fixture
def viewing(client, viewer, run_experiment):
    client.force_login(viewer)
    runs = [MethodRun.of("codebook", {"colours": 8, "codes": 16}), MethodRun.of("random")]
    return Viewing(run_experiment(ExperimentSpec(runs=runs)))


def test_an_image_shows_its_grid_and_a_puzzle_whose_tiles_lead_to_their_sources(client, viewing):
    context = client.get(viewing.url("explanations:image", 0, 5)).context
    assert len(context["cells"]) == 900
    assert context["corners"]
    tiles = [piece["tile"] for piece in context["puzzle"]["tiles"]]
    assert len(tiles) > 90
    assert context["query"].path not in {tile.image.path for tile in tiles}

    source = client.get(tiles[0].image.url).context
    assert source["query"].path == tiles[0].image.path
    assert source["fragments"][tiles[0].fragment]["chosen"]


def test_the_colour_clusters_hold_every_fragment_once(client, viewing):
    entries = client.get(viewing.url("explanations:walls", 0, "clusters")).context["entries"]
    assert len(entries) == 8
    assert sum(size for _, size, _ in entries) == 12 * 100

    number, size, cover = entries[0]
    wall = client.get(viewing.url("explanations:wall", 0, "clusters", number)).context
    assert wall["page"].paginator.count == size
    tile = wall["tiles"][0]
    assert client.get(tile.image.url).context["fragments"][tile.fragment]["cluster"] == number
    assert Image.open(io.BytesIO(client.get(cover).content)).size == (192, 144)


def test_the_overview_leads_to_the_code_books_pages_and_other_runs_have_none(client, viewing):
    overview = client.get(viewing.url("results:overview")).text
    for run, kind, status in [(0, "codes", 200), (0, "other", 404), (1, "codes", 404)]:
        url = viewing.url("explanations:walls", run, kind)
        assert client.get(url).status_code == status
        assert (url in overview) == (status == 200)
