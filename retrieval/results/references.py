"""The stored files that results need."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from retrieval.jobs.models import Job
from retrieval.results.full_rankings import SMALL
from retrieval.results.models import FullRankings

LARGE_ONES_LAST = timedelta(days=7)


def referenced_files(owner_id: int) -> Iterator[str]:
    return (f"{rankings.folder}/" for rankings in _of(owner_id))


def drop_abandoned(owner_id: int) -> None:
    old = _of(owner_id).filter(lines__gt=SMALL, created__lt=timezone.now() - LARGE_ONES_LAST)
    old.exclude(job__state__in=Job.ACTIVE_STATES).delete()


def _of(owner_id: int) -> QuerySet[FullRankings]:
    return FullRankings.objects.filter(experiment__version__collection__owner=owner_id)
