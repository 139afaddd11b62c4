"""Making share links. Only a collection's owner may; callers check that."""

from datetime import timedelta

from django.utils import timezone

from engine.errors import InputError
from engine.images.paths import clean_text
from retrieval.experiments.models import Experiment
from retrieval.results.full_rankings import prepare_if_small
from retrieval.sharing.models import LONGEST_NOTE, ShareLink


def create_link(experiment: Experiment, note: str = "", days: int | None = None) -> ShareLink:
    if not experiment.is_finished:
        raise InputError("The experiment has no results yet. Share it when it has finished.")
    prepare_if_small(experiment, experiment.collection.owner)
    return ShareLink.objects.create(
        experiment=experiment,
        note=clean_text(note)[:LONGEST_NOTE],
        expires_at=timezone.now() + timedelta(days) if days else None,
    )
