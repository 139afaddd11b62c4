import os
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from retrieval.jobs.claims import claim_next
from retrieval.jobs.cleanup import clean_up_soon
from retrieval.jobs.control import cancel, retry
from retrieval.jobs.models import Job
from retrieval.jobs.runner import run_chunk
from retrieval.jobs.sweep import sweep
from retrieval.storage.files import OwnerFiles, temporary
from retrieval.storage.models import Installation


@pytest.fixture
def files(owner):
    return OwnerFiles(owner.pk)


def test_a_clean_up_waits_for_the_owners_jobs(start_job, scripted, owner, files, run_jobs):
    files.save("not-yet-recorded", b"")
    seen = []
    scripted.on_perform = lambda number: seen.append(files.exists("not-yet-recorded"))
    clean_up_soon(owner.pk)
    start_job([1], [2])

    run_jobs()

    assert seen == [True, True]
    assert not files.exists("not-yet-recorded")


def test_only_the_owners_jobs_wait_for_a_running_clean_up(start_job, owner, outsider):
    clean_up_soon(owner.pk)
    claim_next("cleaner")
    start_job([1])
    others = start_job([1], user=outsider)

    assert claim_next("first").job == others
    assert claim_next("second") is None


def test_what_a_deleted_job_writes_late_is_removed(start_job, scripted, files, run_jobs):
    scripted.on_perform = lambda number: files.save("late", b"")
    job = start_job([1])
    run_chunk(claim_next("worker"))
    chunk = claim_next("worker")
    job.delete()

    run_chunk(chunk)
    assert files.exists("late")
    run_jobs()

    assert not files.exists("late")


def test_a_retry_makes_again_what_a_clean_up_removed(start_job, scripted, owner, files, run_jobs):
    scripted.on_perform = lambda number: files.save(str(number), b"")
    job = start_job([1, 2])
    for _ in range(2):
        run_chunk(claim_next("worker"))
    cancel(job)
    clean_up_soon(owner.pk)
    run_jobs()

    retry(job)
    run_jobs()

    assert sorted(file.name for file in files.walk()) == ["1", "2"]


def test_old_query_files_are_cleared_on_a_schedule(files, run_jobs):
    for name in ("old", "new"):
        files.save(temporary(name), b"")
    long_ago = time.time() - 2 * 24 * 3600
    os.utime(files.local_path(temporary("old")), (long_ago, long_ago))
    Installation.objects.create(cleaned_at=timezone.now() - timedelta(days=1))

    sweep()
    run_jobs()
    sweep()

    assert [file.name for file in files.walk()] == [temporary("new")]
    assert not Job.objects.active().exists()
