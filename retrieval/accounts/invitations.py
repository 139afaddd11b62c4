"""One-time links, which are the only way to get an account."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from engine.errors import InputError
from retrieval.accounts.models import Invitation, hashed

LIFETIME = timedelta(days=7)


def invite(guest: str, invited_by: User | None) -> str:
    """The path of a new invitation. It cannot be shown again."""
    secret = secrets.token_urlsafe()
    Invitation.objects.create(
        digest=hashed(secret),
        guest=guest,
        invited_by=invited_by,
        expires_at=timezone.now() + LIFETIME,
    )
    return reverse("accounts:join", args=[secret])


def first_account_path() -> str | None:
    """While there is no account: a link that makes the administrator's, and retires the last."""
    Invitation.objects.filter(invited_by=None).delete()
    return None if User.objects.exists() else invite("The administrator", invited_by=None)


def find_invitation(secret: str) -> Invitation | None:
    return Invitation.objects.open().filter(digest=hashed(secret)).first()


@transaction.atomic
def accept(invitation: Invitation, newcomer: User) -> None:
    # Of two people who send the form at once, only one deletes the row.
    deleted, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not deleted:
        raise InputError("This invitation has just been used. Ask for another.")
    newcomer.is_superuser = invitation.is_for_first_account
    newcomer.save()
