import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from engine.errors import InputError
from retrieval.accounts.invitations import accept, first_account_path, invite
from retrieval.accounts.models import Invitation
from tests.support.site import PASSWORD


def join(path, name):
    visitor = Client()
    return visitor.post(path, {"username": name, "password1": PASSWORD, "password2": PASSWORD})


def test_the_first_link_makes_a_signed_in_administrator_once(db):
    path = first_account_path()
    visitor = join(path, "ada").client
    assert visitor.get(reverse("accounts:people")).status_code == 200
    assert join(path, "eve").status_code == 404
    assert first_account_path() is None


def test_a_restart_retires_the_earlier_first_link(db):
    earlier, later = first_account_path(), first_account_path()
    assert join(earlier, "eve").status_code == 404
    assert join(later, "ada").status_code == 302


def test_the_first_link_lapses_once_an_account_is_made_another_way(db):
    path = first_account_path()
    User.objects.create_superuser("ada")
    assert join(path, "eve").status_code == 404


def test_an_invitation_makes_one_ordinary_account(administrator, client, settings):
    settings.PUBLIC_URL = "http://lab.example:8000"
    client.force_login(administrator)
    url = client.post(reverse("accounts:people"), {"guest": "Grace"}).context["url"]
    assert url.startswith(settings.PUBLIC_URL)
    assert url.split("/")[-2] not in str(Invitation.objects.values().get())

    path = url.removeprefix(settings.PUBLIC_URL)
    assert join(path, "Grace").status_code == 302
    assert not User.objects.get(username="grace").is_superuser
    assert join(path, "eve").status_code == 404


def test_a_name_that_is_taken_leaves_the_invitation_open(administrator):
    path = invite("Grace", administrator)
    assert "username" in join(path, administrator.username.upper()).context["form"].errors
    assert join(path, "grace").status_code == 302


def test_an_invitation_expires(administrator):
    path = invite("Grace", administrator)
    Invitation.objects.update(expires_at=timezone.now())
    assert join(path, "grace").status_code == 404


def test_an_invitation_can_be_withdrawn(administrator, client):
    path = invite("Grace", administrator)
    client.force_login(administrator)
    client.post(reverse("accounts:withdraw_invitation", args=[Invitation.objects.get().pk]))
    assert join(path, "grace").status_code == 404


def test_invitations_lapse_when_their_maker_is_no_longer_an_administrator(administrator):
    path = invite("Myself again", administrator)
    User.objects.update(is_active=False)
    assert join(path, "eve").status_code == 404


def test_of_two_people_who_join_at_once_only_one_gets_in(administrator):
    invite("Grace", administrator)
    seen_by_grace, seen_by_eve = Invitation.objects.get(), Invitation.objects.get()
    accept(seen_by_grace, User(username="grace"))
    with pytest.raises(InputError, match="just been used"):
        accept(seen_by_eve, User(username="eve"))
