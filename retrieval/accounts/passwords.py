"""Password resets that need no mail server."""

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode


def reset_path(user: User) -> str:
    """A link that sets a new password. It stops working once used, or when the user signs in."""
    user_id = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return reverse("accounts:reset_confirm", args=[user_id, token])
