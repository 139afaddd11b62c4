import pytest

from retrieval.collections import curation
from tests.support.accounts import signed_in


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code", "words"),
    [
        ("post", "/collections", {"name": " "}, 400, "bad_request", "Give the collection a name"),
        ("post", "/collections", "{", 400, "bad_request", "Cannot parse"),
        ("get", "/collections/7", None, 404, "not_found", "no such thing"),
        ("post", "/collections/", {}, 404, "not_found", "no path with a slash"),
        ("put", "/methods", {}, 405, "method_not_allowed", "takes GET"),
        ("post", "/collections", {"name": "a", "nmae": 1}, 422, "invalid_fields", "nmae: Extra"),
        ("post", "/collections", {"name": "a\0"}, 422, "invalid_fields", "null character"),
        ("post", "/collections", {"name": "\ud800"}, 422, "invalid_fields", "surrogate"),
        ("get", "/collections?limit=1001", None, 422, "invalid_fields", "limit: "),
    ],
)
def test_every_error_has_one_shape(api, method, path, body, status, code, words):
    error = api(method, path, body, expect=status)["error"]
    assert error.keys() == {"code", "message", "fields"}
    assert error["code"] == code
    assert words in error["message"]
    assert bool(error["fields"]) == (status == 422)


def test_a_fault_of_ours_is_logged_and_not_shown(api, monkeypatch, caplog):
    monkeypatch.setattr(curation, "create_collection", lambda *_: {}["a private detail"])
    error = api("post", "/collections", {"name": "Birds"}, expect=500)["error"]
    assert "private" not in error["message"]
    assert "a private detail" in caplog.text


def test_a_session_cookie_does_not_open_the_api(owner):
    response = signed_in(owner).post("/api/collections", {"name": "a"}, "application/json")
    assert response.status_code == 401
    assert response.json()["error"]["code"] == "unauthorized"


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ({}, "at least one method"),
        ({"methods": ["shapes-56"]}, "There is no method 'shapes-56'"),
        ({"methods": [{"preset": "random", "settings": {"sed": 1}}]}, "no parameter 'sed'"),
        ({"methods": [{"preset": "random", "settings": {"seed": []}}]}, "cannot take seed"),
        ({"methods": ["random"], "protocol": {"classes": ["dog"]}}, "dog"),
    ],
)
def test_an_experiment_that_cannot_run_is_refused_with_the_cause(
    api, sample_collection, design, words
):
    refusal = api("post", f"/collections/{sample_collection.pk}/experiments", design, expect=400)
    assert words in refusal["error"]["message"]
