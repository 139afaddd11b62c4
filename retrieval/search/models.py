from django.db import models
from django.utils import timezone

from retrieval.collections.models import Collection
from retrieval.jobs.models import WithJob


class SearchIndex(WithJob):
    """A collection's index for one preset. Its job is the latest that built or extended it."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="search_indexes")
    preset = models.TextField()
    manifest = models.TextField(blank=True, help_text="The engine's name for it, once built.")
    files = models.JSONField(default=list, help_text="The engine's names for all that it needs.")
    used_on = models.DateField(default=timezone.localdate)

    class Meta:
        verbose_name_plural = "search indexes"
        constraints = [models.UniqueConstraint(fields=["collection", "preset"], name="index_once")]

    def __str__(self) -> str:
        return f"{self.preset} index of {self.collection}"
