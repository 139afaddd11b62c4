"""A result's images, by their position in the trial, so that a link reaches no others."""

from django.http import HttpRequest, HttpResponse

from retrieval.collections import pictures
from retrieval.results.viewing import Viewing


def thumbnail(request: HttpRequest, viewing: Viewing, position: int) -> HttpResponse:
    return pictures.thumbnail_response(viewing.experiment.owner_id, _hash(viewing, position))


def preview(request: HttpRequest, viewing: Viewing, position: int) -> HttpResponse:
    return pictures.preview_response(viewing.experiment.owner_id, _hash(viewing, position))


def _hash(viewing: Viewing, position: int) -> str:
    viewing.require_image(position)
    return viewing.report.trial.dataset[position].sha256
