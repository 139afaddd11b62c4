"""Letting the holder of a share link in to the result views, and to nothing else."""

from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.cache import patch_cache_control

from retrieval.results.viewing import View, Viewing
from retrieval.sharing.models import ShareLink


def admit_link_holders(view: View) -> View:
    @login_not_required
    @wraps(view)
    def admitted(request: HttpRequest, token: str, **arguments: Any) -> HttpResponseBase:
        links = ShareLink.objects.working().select_related("experiment__version__collection")
        try:
            experiment = get_object_or_404(links, token=token).experiment
            response = view(request, Viewing(experiment, request.GET, token), **arguments)
        except Http404:
            response = render(request, "sharing/gone.html", status=404)
        # The address is the secret, so no search engine, other site or shared cache may get it.
        response["X-Robots-Tag"] = "noindex, nofollow"
        response["Referrer-Policy"] = "no-referrer"
        patch_cache_control(response, private=True)
        return response

    return admitted
