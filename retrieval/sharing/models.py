import secrets
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from retrieval.experiments.models import Experiment

LONGEST_NOTE = 100


def new_token() -> str:
    """192 random bits, in characters that mail programs keep inside a link."""
    return secrets.token_hex(24)


class ShareLinkQuerySet(models.QuerySet["ShareLink"]):
    def owned_by(self, user: Any) -> "ShareLinkQuerySet":
        return self.filter(experiment__version__collection__owner=user)

    def working(self) -> "ShareLinkQuerySet":
        in_date = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
        # An owner who cannot sign in could not revoke it.
        return self.filter(in_date, experiment__version__collection__owner__is_active=True)


class ShareLink(models.Model):
    """Opens one experiment's results to whoever holds it. Revoking deletes it.

    The token is stored as it is, so that the owner can copy the link again.
    """

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="share_links")
    token = models.CharField(max_length=48, unique=True, default=new_token)
    note = models.CharField(max_length=LONGEST_NOTE, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)

    objects = ShareLinkQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.note or f"Link {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("sharing:results:overview", args=[self.token])

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
