"""A kind of job whose chunks do whatever a test says."""

import pytest

from retrieval.jobs.control import start
from retrieval.jobs.kinds import JobKind, Work


class Scripted(JobKind):
    """Plans `stages`, a list of lists of numbers, and gives each number to `on_perform`."""

    name = "scripted"
    on_perform = None
    finished = []

    def plan(self, job):
        done = set(job.chunk_results())
        stage = next((stage for stage in job.arguments["stages"] if not done >= set(stage)), [])
        return [Work(f"Step {number}", {"number": number}) for number in stage]

    def perform(self, job, chunk):
        if Scripted.on_perform:
            Scripted.on_perform(chunk.arguments["number"])
        return chunk.arguments["number"]

    def finish(self, job):
        self.finished.append(job.chunk_results())


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr(Scripted, "on_perform", None)
    monkeypatch.setattr(Scripted, "finished", [])
    return Scripted


@pytest.fixture
def start_job(scripted, owner):
    def start_job(*stages, user=owner):
        arguments = {"stages": stages}
        return start(scripted, title="Sums", owner_id=user.pk, started_by=user, arguments=arguments)

    return start_job
