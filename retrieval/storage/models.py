import uuid

from django.db import models
from django.utils import timezone


class Installation(models.Model):
    """The one row that ties this database to its files."""

    key = models.UUIDField(default=uuid.uuid4)
    cleaned_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.key)
