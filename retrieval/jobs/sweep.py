"""What every launcher does each heartbeat, so that no job waits on a lost message or worker."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from retrieval.jobs.claims import release
from retrieval.jobs.cleanup import clean_up_soon
from retrieval.jobs.messages import wake_workers
from retrieval.jobs.models import Chunk, Job, Worker, silence_cutoff
from retrieval.storage.models import Installation

CLEAN_UP_EVERY = timedelta(hours=6)


def sweep() -> None:
    release(Chunk.objects.filter(heartbeat__lt=silence_cutoff()), failed=True)
    Worker.objects.filter(heartbeat__lt=silence_cutoff()).delete()
    _clean_up_when_due()
    _wake_idle_workers()


def _wake_idle_workers() -> None:
    idle = Worker.objects.count() - Chunk.objects.filter(state=Chunk.State.RUNNING).count()
    waiting = Chunk.objects.filter(state=Chunk.State.WAITING, job__in=Job.objects.active())
    for job_id in waiting.values_list("job_id", flat=True)[: max(idle, 0)]:
        wake_workers(job_id)


@transaction.atomic
def _clean_up_when_due() -> None:
    due = Installation.objects.filter(cleaned_at__lt=timezone.now() - CLEAN_UP_EVERY)
    if due.update(cleaned_at=timezone.now()):  # true for one launcher only
        Job.objects.filter(housekeeping=True).exclude(state__in=Job.ACTIVE_STATES).delete()
        for owner_id in User.objects.values_list("pk", flat=True):
            clean_up_soon(owner_id)
