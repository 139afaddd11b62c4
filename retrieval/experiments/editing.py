"""What can be done to an experiment after its launch. Jobs have their own cancel and retry."""

from django.db import transaction

from engine.errors import InputError
from engine.images.paths import clean_text
from retrieval.experiments.models import LONGEST_NAME, Experiment
from retrieval.jobs.cleanup import clean_up_soon

LONGEST_NOTES = 20_000


@transaction.atomic
def describe_experiment(experiment: Experiment, name: str, notes: str) -> None:
    experiment.name, experiment.notes = checked_name(name), checked_notes(notes)
    experiment.save(update_fields=["name", "notes"])
    if job := experiment.job:
        job.title = experiment.name
        job.save(update_fields=["title"])


@transaction.atomic
def delete_experiment(experiment: Experiment) -> None:
    """Stop it, and free the files that no other experiment needs."""
    experiment.delete()
    clean_up_soon(experiment.owner_id)


def checked_name(name: str) -> str:
    if not 0 < len(name := clean_text(name)) <= LONGEST_NAME:
        raise InputError(f"Give the experiment a name of 1 to {LONGEST_NAME} characters.")
    return name


def fitting_name(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def checked_notes(notes: str) -> str:
    if len(notes) > LONGEST_NOTES:
        raise InputError(f"Notes can have at most {LONGEST_NOTES:,} characters.")
    return "\n".join(map(clean_text, notes.strip().splitlines()))
