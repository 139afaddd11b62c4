"""Which chunk a worker takes next, and how it holds on to it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from retrieval.jobs.models import Chunk, Job

WAITING, RUNNING = Chunk.State.WAITING, Chunk.State.RUNNING


class ClaimLost(Exception):
    """The chunk was deleted, or given to another worker while this one seemed dead."""


def claim_next(worker: str) -> Chunk | None:
    for job in _jobs_by_turn():
        if chunk := _claim_from(job, worker):
            return chunk
    return None


def held(chunk: Chunk) -> QuerySet[Chunk]:
    """The chunk's row, for as long as the worker that claimed it still has it."""
    return Chunk.objects.filter(pk=chunk.pk, state=RUNNING, worker=chunk.worker)


@contextmanager
def holding(chunk: Chunk) -> Iterator[Job]:
    """A transaction in which the claim is sure, and no other chunk of the job can end."""
    with transaction.atomic():
        job = Job.objects.select_for_update().filter(pk=chunk.job_id).first()
        if job is None or not held(chunk).update(heartbeat=Now()):
            raise ClaimLost
        yield job


def release(chunks: QuerySet[Chunk], *, failed: bool) -> int:
    """Put running chunks back in the queue, and return how many there were."""
    return chunks.filter(state=RUNNING).update(
        state=WAITING, worker="", failures=F("failures") + int(failed)
    )


def _jobs_by_turn() -> list[Job]:
    """Users take turns, then each user's jobs do, so a long sweep starves nobody.

    The turn goes to whoever holds the fewest workers, then to whoever has had the least time.
    """
    running = Chunk.objects.filter(job=OuterRef("pk"), state=RUNNING).values("job")
    count = Coalesce(Subquery(running.annotate(count=Count("pk")).values("count")), 0)
    # One query, so that a job is never seen without the clean-up that began before it.
    workers: dict[Job, int] = {job: job.busy for job in Job.objects.active().annotate(busy=count)}
    users_workers: dict[int | None, int] = defaultdict(int)
    users_seconds: dict[int | None, float] = defaultdict(float)
    for job in workers:
        users_workers[job.started_by_id] += workers[job]
        users_seconds[job.started_by_id] += job.worker_seconds

    def turn(job: Job) -> tuple[float, ...]:
        user = job.started_by_id
        return users_workers[user], users_seconds[user], workers[job], job.worker_seconds, job.pk

    tidying = {job.owner_id for job in workers if job.housekeeping and workers[job]}
    return sorted((job for job in workers if job.owner_id not in tidying), key=turn)


def _claim_from(job: Job, worker: str) -> Chunk | None:
    if job.housekeeping and _owner_is_busy(job):
        return None
    waiting = job.chunks.filter(state=WAITING)
    while chunk := waiting.order_by("pk").first():
        if not waiting.filter(pk=chunk.pk).update(state=RUNNING, worker=worker, heartbeat=Now()):
            continue  # another worker was quicker
        chunk.state, chunk.worker = RUNNING, worker
        # Asked again with the claim in place: a job that starts from now on will see it and wait.
        if job.housekeeping and _owner_is_busy(job):
            release(held(chunk), failed=False)
            return None
        if job.state == Job.State.QUEUED:
            Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(
                state=Job.State.RUNNING, started_at=timezone.now()
            )
        return chunk
    return None


def _owner_is_busy(housekeeping: Job) -> bool:
    others = Job.objects.filter(owner_id=housekeeping.owner_id).exclude(pk=housekeeping.pk)
    under_way = Q(state__in=Job.ACTIVE_STATES, housekeeping=False) | Q(chunks__state=RUNNING)
    return others.filter(under_way).exists()
