"""Personal tokens for the API."""

import secrets

from django.contrib.auth.models import User
from django.utils import timezone

from retrieval.accounts.models import ApiToken, hashed


def create_token(user: User, name: str) -> str:
    """The new token's secret. It cannot be shown again."""
    secret = f"cbir_{secrets.token_urlsafe()}"  # the prefix lets scanners spot a leaked one
    ApiToken.objects.create(user=user, name=name, digest=hashed(secret))
    return secret


def token_holder(secret: str) -> User | None:
    valid = ApiToken.objects.filter(digest=hashed(secret), user__is_active=True)
    token = valid.select_related("user").first()
    if token is None:
        return None
    today = timezone.localdate()
    if token.last_used_on != today:  # by the day, so that reading does not write each time
        valid.update(last_used_on=today)
    return token.user
