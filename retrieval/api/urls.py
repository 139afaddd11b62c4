from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, re_path
from django.utils.cache import patch_cache_control
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView

from retrieval.api.api import api
from retrieval.api.errors import failure


def _opened_to_tokens(pattern: URLPattern) -> URLPattern:
    """Let a call past the sign-in page, to the token check."""
    view: Callable[..., HttpResponse] = pattern.callback

    @login_not_required
    @wraps(view)
    def called(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == 405:  # Ninja answers this one itself, in plain text.
            allowed = response["Allow"]
            response = failure(405, f"This address takes {allowed}.")
            response["Allow"] = allowed
        patch_cache_control(response, private=True)
        return response

    return URLPattern(pattern.pattern, called, name=pattern.name)


@csrf_exempt
def _unknown(request: HttpRequest) -> HttpResponse:
    return failure(404, "The API has no such address. See /api/docs, and end no path with a slash.")


app_name = "api"
_patterns: list[Any] = [
    *api.urls[0][:-1],  # the last is the root, which Ninja leaves empty
    path("", RedirectView.as_view(pattern_name="api:openapi-view"), name="api-root"),
    re_path("", _unknown, name="unknown"),
]
urlpatterns = [_opened_to_tokens(pattern) for pattern in _patterns]
