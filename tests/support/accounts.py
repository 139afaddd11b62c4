"""An administrator, and clients for the site and its API."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from retrieval.accounts.tokens import create_token
from tests.support.site import PASSWORD


def body_of(response):
    return b"".join(response.streaming_content) if response.streaming else response.content


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


class Caller(Client):
    """Calls the API with a user's token. It takes paths below /api, and JSON unless told not to."""

    def __init__(self, user):
        super().__init__(headers={"Authorization": f"Bearer {create_token(user, 'tests')}"})

    def call(self, method, path, data=None, expect=None, **options):
        if method != "get":
            options.setdefault("content_type", "application/json")
        response = getattr(self, method)(f"/api{path}", data, **options)
        assert response.status_code == expect if expect else response.status_code < 300, (
            response.text
        )
        return response.json() if response.get("Content-Type") and response.content else None


@pytest.fixture
def api(owner):
    return Caller(owner).call


@pytest.fixture
def administrator(db):
    return User.objects.create_superuser("administrator", password=PASSWORD)
