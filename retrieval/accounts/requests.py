from django.contrib.auth.models import User
from django.http import HttpRequest


class SignedInRequest(HttpRequest):
    """The type of a request that has passed the sign-in or token check."""

    user: User
