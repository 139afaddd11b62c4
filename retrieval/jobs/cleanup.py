"""Removing the files that nothing refers to, at a moment when no job can be writing them."""

from collections.abc import Sequence

from django.db import transaction

from retrieval.jobs.control import start
from retrieval.jobs.kinds import JobKind, Work
from retrieval.jobs.models import Chunk, Job
from retrieval.storage.references import drop_abandoned, remove_unreferenced


class CleanUp(JobKind):
    name = "clean-up"

    def plan(self, job: Job) -> Sequence[Work]:
        return [] if job.chunk_results() else [Work("Removing unused files", {})]

    def perform(self, job: Job, chunk: Chunk) -> bool:
        drop_abandoned(job.owner_id)
        _forget_progress(job.owner_id)
        remove_unreferenced(job.owner_id)
        return True


@transaction.atomic
def _forget_progress(owner_id: int) -> None:
    """Make stopped jobs plan afresh on a retry: files of their finished chunks are about to go."""
    jobs = Job.objects.filter(owner_id=owner_id, housekeeping=False).exclude(state=Job.State.DONE)
    for job in jobs.select_for_update():
        job.chunks.all().delete()
        job.chunks.create(is_planning=True)


def clean_up_soon(owner_id: int) -> None:
    """Call this after deleting rows that referred to files."""
    waiting = Job.objects.filter(kind=CleanUp.name, owner_id=owner_id, state=Job.State.QUEUED)
    if not waiting.exists():
        start(CleanUp, title="Clean-up", owner_id=owner_id, housekeeping=True)
