"""Files and cached work are named by their content, which must tell no one what others hold."""

import io

import numpy as np
import pytest
from django.urls import reverse

from engine.errors import InputError
from engine.pipeline.spec import ExperimentSpec, UploadedRun
from retrieval.collections.imports.control import collection_from_folder
from retrieval.experiments.launching import launch, prepare, upload_run
from tests.support.accounts import Caller, signed_in
from tests.support.experiments import spec_of


def test_the_same_photos_cost_a_second_user_as_much_as_the_first(
    owner, outsider, sample_collection, small_sample_folder, run_experiment
):
    spec = spec_of("color-histogram")
    first_cost = prepare(sample_collection.current_version, spec).seconds_left()
    run_experiment(spec)
    assert prepare(sample_collection.current_version, spec).seconds_left() < first_cost

    theirs = collection_from_folder(outsider, "The same photos", small_sample_folder)
    assert theirs.imports.get().report == sample_collection.imports.get().report
    assert prepare(theirs.current_version, spec).seconds_left() == first_cost


def test_rights_on_one_collection_open_no_image_of_another(owner, editor, sample_collection, pets):
    """Both are the owner's, so their files lie side by side."""
    private, shared = pets.current_entries().first(), sample_collection.pk
    browser, caller = signed_in(editor), Caller(editor)
    method = {"method": "color-histogram"}
    attempts = [
        browser.get(reverse("collections:thumbnail", args=[shared, private.sha256])),
        browser.get(reverse("collections:preview", args=[shared, private.sha256])),
        browser.get(reverse("collections:image", args=[shared, private.pk])),
        browser.get(reverse("collections:original", args=[shared, private.pk])),
        browser.get(reverse("collections:import", args=[shared, pets.imports.get().pk])),
        browser.get(reverse("search:collection", args=[shared]), {"image": private.pk, **method}),
        caller.get(f"/api/collections/{shared}/images/{private.pk}/thumbnail"),
        caller.get(f"/api/collections/{shared}/images/{private.pk}/original"),
        caller.get(f"/api/collections/{shared}/images/{private.pk}/similar", method),
    ]
    assert [response.status_code for response in attempts] == [404] * len(attempts)

    browser.post(reverse("collections:remove", args=[shared]), {"image": private.pk})
    caller.call("post", f"/collections/{shared}/images/remove", {"images": [private.pk]}, 400)
    assert pets.current_entries().filter(pk=private.pk).exists()


def test_an_uploaded_run_of_another_user_looks_like_none(
    outsider, sample_collection, small_sample_folder
):
    file = io.BytesIO()
    np.savez(file, **{entry.path: np.ones(3) for entry in sample_collection.current_entries()})
    owners_upload = upload_run(sample_collection, "mine.npz", file.getvalue())

    theirs = collection_from_folder(outsider, "The same photos", small_sample_folder)
    for upload in (owners_upload, f"../{sample_collection.owner_id}/{owners_upload}", "uploads/0"):
        spec = ExperimentSpec(runs=[UploadedRun(name="borrowed", upload=upload)])
        with pytest.raises(InputError, match="no longer here"):
            launch(theirs.current_version, spec, outsider)
