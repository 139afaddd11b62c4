import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from retrieval.search.query_files import keep_query


@pytest.fixture
def search(client, viewer, sample_collection, run_jobs):
    """Searches as a viewer. Gives each method's results, and a way to ask why."""
    client.force_login(viewer)

    def run(**address):
        url = reverse("search:collection", args=[sample_collection.pk], query=address)
        client.get(url)
        run_jobs()

        def why(image, /, **more):
            arguments = [sample_collection.pk, image.id]
            return client.get(reverse("explanations:search_match", args=arguments), address | more)

        return [column.results for column in client.get(url).context["columns"]], why

    return run


@pytest.fixture
def ids(sample_collection):
    sample_collection.refresh_from_db()
    return list(sample_collection.current_entries().order_by("path").values_list("pk", flat=True))


def test_a_rectangle_of_an_upload_is_explained_under_either_method(
    search, viewer, small_sample_folder
):
    data = (small_sample_folder / "cat" / "cat-01.jpg").read_bytes()
    key = keep_query(viewer, SimpleUploadedFile("cat.jpg", data))
    columns, why = search(upload=key, region="0,0,0.7,0.9", method="shapes-mdl", other="codebook")
    for column, results in enumerate(columns):
        context = why(results[1].image, column=column).context
        assert context["standing"].rank == 2
        assert context["distance"] == pytest.approx(results[1].distance, rel=1e-4)


def test_re_ranking_and_feedback_are_shown_apart(search, ids):
    [plain], _ = search(image=ids[0], method="centroids-55")
    last = plain[-1]
    _, why = search(image=ids[0], method="centroids-55", rerank="diffusion", good=last.image.id)
    response = why(last.image)
    assert "What re-ranking and your feedback did" in response.text
    assert (response.context["standing"].first_rank, response.context["standing"].rank) == (11, 1)
    assert response.context["distance"] == pytest.approx(last.distance, rel=1e-4)


def test_a_bad_address_leads_back_and_an_outsider_finds_nothing(search, ids, client, outsider):
    [results], why = search(image=ids[0], method="color-histogram")
    image = results[0].image
    assert "does not take its distance apart" in why(image).text
    for fault in [{"region": "wide"}, {"method": "unknown"}, {"image": 10**9}, {"image": ""}]:
        assert why(image, **fault).status_code == 302
    assert why(image._replace(id=10**9)).status_code == 404
    client.force_login(outsider)
    assert why(image).status_code == 404
