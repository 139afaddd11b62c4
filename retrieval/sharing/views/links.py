"""The share dialog of one experiment, and the list of all of an owner's links."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import is_valid_path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from retrieval.accounts.addresses import links_stay_local, public_url
from retrieval.accounts.requests import SignedInRequest
from retrieval.experiments.models import Experiment
from retrieval.results.viewing import Viewing
from retrieval.sharing.forms import LinkForm
from retrieval.sharing.links import create_link
from retrieval.sharing.models import ShareLink
from retrieval.sharing.offline.report import report_response


@never_cache
def dialog(request: SignedInRequest, pk: int) -> HttpResponse:
    """Every member can save the report here. The owner also sees and makes links."""
    finished = Experiment.objects.visible_to(request.user).exclude(finished=None)
    if request.method == "POST":
        finished = finished.filter(version__collection__owner=request.user)
    experiment = get_object_or_404(finished, pk=pk)
    form = LinkForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        create_link(experiment, **form.cleaned_data)
        return redirect(request.get_full_path())
    view = _view_within(experiment, request.GET.get("view", ""))
    context = {
        "experiment": experiment,
        "form": form,
        "view": view,
        "is_owner": experiment.owner_id == request.user.pk,
        "links": _with_urls(request, experiment.share_links.owned_by(request.user), view),
        "stays_local": links_stay_local(request),
    }
    return render(request, "sharing/dialog.html", context)


def report(request: HttpRequest, viewing: Viewing) -> HttpResponse:
    return report_response(viewing.experiment)


@never_cache
def all_links(request: HttpRequest) -> HttpResponse:
    links = ShareLink.objects.owned_by(request.user).select_related("experiment")
    page = Paginator(links, 50).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "links": _with_urls(request, page),
        "stays_local": links_stay_local(request),
    }
    return render(request, "sharing/list.html", context)


@require_POST
def revoke(request: HttpRequest, link_id: int) -> HttpResponse:
    get_object_or_404(ShareLink.objects.owned_by(request.user), pk=link_id).delete()
    back = request.POST.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(back, allowed_hosts=None)
    return HttpResponseRedirect(back if is_ours else reverse("sharing:list"))


def _view_within(experiment: Experiment, address: str) -> str:
    """The part of a member's address that follows the result page's own, if it is a result view."""
    first_page = reverse("results:overview", args=[experiment.pk])
    if address.startswith(first_page) and is_valid_path(urlsplit(address).path):
        return address.removeprefix(first_page)
    return ""


def _with_urls(
    request: HttpRequest, links: Iterable[ShareLink], view: str = ""
) -> list[tuple[ShareLink, str]]:
    return [(link, public_url(request, link.get_absolute_url() + view)) for link in links]
