from datetime import datetime

from ninja import Field, Router, Schema

from retrieval.accounts.requests import SignedInRequest
from retrieval.api.common import paged
from retrieval.jobs import control
from retrieval.jobs.kinds import kind_of
from retrieval.jobs.models import Job
from retrieval.jobs.views import controllable_job, visible_job

router = Router(tags=["Jobs"])


class JobOut(Schema):
    id: int
    title: str
    state: Job.State
    is_active: bool = Field(description="False once it is done, has failed or was cancelled.")
    stage: str
    progress: float = Field(description="From 0 to 1.")
    seconds_left: float | None
    error: str
    created_at: datetime
    finished_at: datetime | None


@router.get("/jobs", response=list[JobOut])
@paged
def list_jobs(request: SignedInRequest) -> list[Job]:
    """The queued and running jobs that you started, or that work on your collections."""
    jobs = Job.objects.active().involving(request.user).order_by("pk")
    return [job for job in jobs if kind_of(job).can_view(job, request.user)]


@router.get("/jobs/{int:job_id}", response=JobOut)
def get_job(request: SignedInRequest, job_id: int) -> Job:
    return visible_job(job_id, request.user)


@router.post("/jobs/{int:job_id}/cancel", response=JobOut)
def cancel_job(request: SignedInRequest, job_id: int) -> Job:
    """A job that has ended is left as it is."""
    control.cancel(job := controllable_job(job_id, request.user))
    return job


@router.post("/jobs/{int:job_id}/retry", response=JobOut)
def retry_job(request: SignedInRequest, job_id: int) -> Job:
    """Go on with a failed or cancelled job from where it stopped."""
    control.retry(job := controllable_job(job_id, request.user))
    return job
