"""The addresses in links that are handed to other people."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest


def public_url(request: HttpRequest, path: str) -> str:
    """The owner may be browsing at localhost while colleagues use the public address."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def links_stay_local(request: HttpRequest) -> bool:
    """Whether our links open on this computer only."""
    host = urlsplit(public_url(request, "/")).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
