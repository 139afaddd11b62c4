from collections import Counter

from retrieval.jobs.claims import claim_next
from retrieval.jobs.models import Job
from retrieval.jobs.runner import run_chunk

MANY = list(range(20))


def plan_all():
    planning = list(iter(lambda: claim_next("planner"), None))
    for chunk in planning:
        run_chunk(chunk)


def test_one_job_spreads_over_all_workers(start_job):
    start_job(MANY)
    plan_all()

    chunks = [claim_next(f"worker {number}") for number in range(5)]

    assert len({chunk.pk for chunk in chunks}) == 5


def test_users_share_the_workers_however_many_jobs_each_has(start_job, outsider):
    sweeps = [start_job(MANY) for _ in range(3)]
    colleagues = start_job(MANY, user=outsider)
    plan_all()

    workers = Counter(claim_next(f"worker {number}").job for number in range(6))

    assert workers == {colleagues: 3, **dict.fromkeys(sweeps, 1)}


def test_a_lone_worker_lets_a_small_job_pass_a_long_one(start_job):
    long = start_job(MANY)
    plan_all()
    Job.objects.filter(pk=long.pk).update(worker_seconds=600)
    small = start_job([1, 2, 3])

    while not small.is_done:
        run_chunk(claim_next("worker"))
        small.refresh_from_db()

    assert not long.chunk_results()
