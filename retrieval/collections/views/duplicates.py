"""Reviewing exact and near duplicates."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from engine.text import counted
from retrieval.collections.duplicates import drop_spare_copies, duplicate_groups
from retrieval.collections.views.access import collection_page, editable, visible

GROUPS_PER_PAGE = 20
SHOWN_PER_GROUP = 24


def review(request: HttpRequest, pk: int) -> HttpResponse:
    collection = visible(request, pk)
    groups = duplicate_groups(collection.current_version)
    page = Paginator(groups, GROUPS_PER_PAGE).get_page(request.GET.get("page"))
    shown = [group.entry_ids[:SHOWN_PER_GROUP] for group in page]
    entries = collection.entries.in_bulk([entry_id for ids in shown for entry_id in ids])
    return collection_page(
        request,
        "duplicates",
        collection,
        page=page,
        groups=[(g, [entries[i] for i in ids]) for g, ids in zip(page, shown, strict=True)],
        conflicts=sum(group.conflicts for group in groups),
        spare=sum(len(group.spare_ids) for group in groups),
    )


@require_POST
def remove_spare_copies(request: HttpRequest, pk: int) -> HttpResponse:
    removed = drop_spare_copies(editable(request, pk))
    messages.success(request, f"Removed {counted(removed, 'copy', 'copies')}.")
    return redirect("collections:duplicates", pk)
