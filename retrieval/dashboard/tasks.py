from collections.abc import Sequence

from retrieval.dashboard.sample import launch_sample
from retrieval.jobs.kinds import JobKind, Work
from retrieval.jobs.models import Chunk, Job


class MakeSample(JobKind):
    name = "sample"

    def plan(self, job: Job) -> Sequence[Work]:
        return [] if job.chunk_results() else [Work("Cutting up the photos", {})]

    def perform(self, job: Job, chunk: Chunk) -> int:
        return launch_sample(job.owner).pk
