from django.urls import reverse

from tests.support.accounts import signed_in


def test_the_owner_grants_changes_and_takes_back_rights(owner, outsider, finished_experiment):
    pk = finished_experiment.collection.pk
    owners, colleagues = signed_in(owner), signed_in(outsider)

    def rights():
        pages = [("results:overview", finished_experiment.pk), ("collections:upload", pk)]
        return [colleagues.get(reverse(name, args=[pk])).status_code == 200 for name, pk in pages]

    assert rights() == [False, False]
    owners.post(reverse("sharing:set_role", args=[pk]), {"username": "outsider", "role": "viewer"})
    assert rights() == [True, False]
    owners.post(reverse("sharing:set_role", args=[pk]), {"username": "outsider", "role": "editor"})
    assert rights() == [True, True]
    owners.post(reverse("sharing:remove", args=[pk, outsider.pk]))
    assert rights() == [False, False]


def test_a_colleague_can_leave(viewer, sample_collection):
    browser = signed_in(viewer)
    browser.post(reverse("sharing:leave", args=[sample_collection.pk]))
    assert browser.get(sample_collection.get_absolute_url()).status_code == 404


def test_an_unknown_name_or_role_changes_nothing_and_says_why(owner, outsider, sample_collection):
    def answer(**form):
        address = reverse("sharing:set_role", args=[sample_collection.pk])
        return signed_in(owner).post(address, form, follow=True).text

    assert "No colleague is named" in answer(username="nobody", role="viewer")
    assert "No colleague is named" in answer(username="owner", role="viewer")
    assert "Choose a colleague and a role" in answer(username="outsider", role="owner")
    assert sample_collection.memberships.count() == 2
