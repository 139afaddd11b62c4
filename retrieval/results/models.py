from django.db import models
from django.utils import timezone

from retrieval.experiments.models import Experiment
from retrieval.jobs.models import WithJob


class FullRankings(WithJob):
    """An experiment's whole rankings as TREC runs. The files are there once the job is done."""

    experiment = models.OneToOneField(Experiment, models.CASCADE, related_name="full_rankings")
    lines = models.PositiveBigIntegerField(help_text="Of all its runs together.")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "TREC export"

    def __str__(self) -> str:
        return f"Full rankings of {self.experiment}"

    @property
    def is_ready(self) -> bool:
        return self.job is not None and self.job.is_done

    @property
    def folder(self) -> str:
        return f"exports/{self.pk}"

    def part(self, run: int, block: int) -> str:
        """The file of one block of queries. Gzip files joined end to end are a gzip file."""
        return f"{self.folder}/{run}-{block}.gz"
