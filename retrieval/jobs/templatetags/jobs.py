from typing import Any

from django import template

from retrieval.jobs.kinds import kind_of
from retrieval.jobs.models import Job

register = template.Library()


@register.filter
def controllable_by(job: Job, user: Any) -> bool:
    return kind_of(job).can_control(job, user)


@register.filter
def rough_duration(seconds: float) -> str:
    """In words, and no finer than an estimate deserves."""
    if seconds < 5:
        return "a few seconds"
    if seconds < 90:
        return f"about {5 * round(seconds / 5)} seconds"
    if seconds < 90 * 60:
        return f"about {round(seconds / 60)} minutes"
    return f"about {round(seconds / 3600)} hours"
