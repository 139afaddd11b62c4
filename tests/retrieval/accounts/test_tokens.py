from django.urls import reverse
from django.utils import timezone

from retrieval.accounts.models import ApiToken
from retrieval.accounts.tokens import create_token, token_holder


def test_a_token_is_shown_once_and_stored_hashed(client, owner):
    client.force_login(owner)
    page = client.post(reverse("accounts:tokens"), {"name": "notebook"})
    secret = page.context["secret"]
    assert secret in page.text
    assert "no-store" in page["Cache-Control"]
    assert secret not in client.get(reverse("accounts:tokens")).text

    stored = ApiToken.objects.values().get()
    assert secret.removeprefix("cbir_") not in str(stored)
    assert token_holder(stored["digest"]) is None
    assert token_holder(secret) == owner
    assert ApiToken.objects.get().last_used_on == timezone.localdate()


def test_a_revoked_token_stops_working(client, owner):
    secret = create_token(owner, "notebook")
    client.force_login(owner)
    client.post(reverse("accounts:revoke_token", args=[ApiToken.objects.get().pk]))
    assert token_holder(secret) is None


def test_a_token_stops_with_its_account(owner):
    secret = create_token(owner, "notebook")
    owner.is_active = False
    owner.save()
    assert token_holder(secret) is None
