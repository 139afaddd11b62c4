import errno
from datetime import timedelta

import pytest
from django.utils import timezone

from engine.errors import InputError
from retrieval.jobs.claims import claim_next, held, release
from retrieval.jobs.control import cancel, retry
from retrieval.jobs.models import Chunk
from retrieval.jobs.runner import MOST_FAILURES, run_chunk
from retrieval.jobs.sweep import sweep


def fresh(job):
    job.refresh_from_db()
    return job


def raising(error):
    def perform(number):
        raise error

    return perform


def advance(chunks):
    for _ in range(chunks):
        run_chunk(claim_next("worker"))


def test_a_job_is_planned_stage_by_stage_and_finished_once(start_job, scripted, run_jobs):
    job = start_job([1, 2], [3])

    run_jobs()

    assert scripted.finished == [[1, 2, 3]]
    assert fresh(job).is_done
    assert not job.chunks.exists()


def test_the_next_stage_waits_for_the_last_chunk_of_this_one(start_job):
    start_job([1, 2], [3])
    advance(1)
    slow = claim_next("slow")
    advance(1)

    assert claim_next("idle") is None
    run_chunk(slow)
    assert claim_next("idle").is_planning


def test_time_remaining_follows_the_pace_so_far(start_job):
    job = start_job([1, 2, 3, 4])
    advance(2)
    fresh(job).started_at = timezone.now() - timedelta(seconds=100)

    assert job.progress == 0.25
    assert job.seconds_left == pytest.approx(300, abs=30)


def test_a_cancelled_job_stops_and_a_retry_keeps_its_chunks(start_job, scripted, run_jobs):
    performed = []
    scripted.on_perform = performed.append
    job = start_job([1, 2, 3])
    advance(2)

    cancel(job)
    run_jobs()
    assert performed == [1]

    retry(job)
    run_jobs()
    assert performed == [1, 2, 3]
    assert fresh(job).is_done


def test_a_job_cancelled_while_planning_is_not_finished(start_job, scripted):
    job = start_job()
    planning = claim_next("worker")
    cancel(job)

    run_chunk(planning)

    assert fresh(job).state == "cancelled"
    assert not scripted.finished


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("Too few images. Add more."), "Too few images. Add more."),
        (OSError(errno.ENOSPC, "No space left on device"), "The disk is full."),
        (MemoryError(), "lack of memory"),
    ],
)
def test_a_failed_job_says_what_went_wrong(start_job, scripted, run_jobs, error, message):
    scripted.on_perform = raising(error)
    job = start_job([1])

    run_jobs()

    assert fresh(job).state == "failed"
    assert message in job.error


def test_an_unexpected_error_is_tried_again_before_it_fails_the_job(start_job, scripted, run_jobs):
    scripted.on_perform = raising(ZeroDivisionError("oops"))
    job = start_job([1])

    for _ in range(MOST_FAILURES):
        assert fresh(job).is_active
        with pytest.raises(ZeroDivisionError):
            run_jobs()
    assert "ZeroDivisionError: oops" in fresh(job).error

    scripted.on_perform = None
    retry(job)
    run_jobs()
    assert fresh(job).is_done
    assert not job.error


def test_planning_that_kills_every_worker_fails_the_job(start_job, run_jobs):
    job = start_job([1])
    for _ in range(MOST_FAILURES):
        release(held(claim_next("doomed")), failed=True)

    run_jobs()

    assert "“Sums” stopped its worker 3 times" in fresh(job).error


def test_a_silent_chunk_is_given_to_another_worker_and_counted_once(start_job, scripted, run_jobs):
    job = start_job([1, 2])
    advance(1)
    silent, alive = claim_next("silent"), claim_next("alive")
    held(silent).update(heartbeat=timezone.now() - timedelta(hours=1))

    sweep()
    taken_over = claim_next("other")
    assert taken_over.pk == silent.pk
    assert claim_next("other") is None

    run_chunk(silent)
    assert Chunk.objects.get(pk=silent.pk).state == "running"
    run_chunk(taken_over)
    run_chunk(alive)
    run_jobs()
    assert fresh(job).work_done == 2
    assert scripted.finished == [[1, 2]]
