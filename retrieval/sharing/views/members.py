"""Who may see and edit a collection."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from engine.errors import InputError
from retrieval.collections.models import Membership
from retrieval.collections.views.access import owned, visible
from retrieval.sharing.forms import GrantForm
from retrieval.sharing.members import colleagues_of, grant, members_of


def members(request: HttpRequest, pk: int) -> HttpResponse:
    collection = visible(request, pk)
    context = {
        "collection": collection,
        "is_owner": collection.owner_id == request.user.pk,
        "members": members_of(collection),
        "others": colleagues_of(collection).exclude(memberships__collection=collection),
        "roles": Membership.Role.choices,
    }
    return render(request, "sharing/members.html", context)


@require_POST
def set_role(request: HttpRequest, pk: int) -> HttpResponse:
    collection, form = owned(request, pk), GrantForm(request.POST)
    try:
        if not form.is_valid():
            raise InputError("Choose a colleague and a role.")
        member = grant(collection, **form.cleaned_data)
        messages.success(request, f"{member.user.username} now has {member.role} rights.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect("sharing:members", pk)


@require_POST
def remove(request: HttpRequest, pk: int, user_id: int) -> HttpResponse:
    member = get_object_or_404(members_of(owned(request, pk)), user=user_id)
    member.delete()
    messages.success(request, f"{member.user.username} can no longer see this collection.")
    return redirect("sharing:members", pk)


@require_POST
def leave(request: HttpRequest, pk: int) -> HttpResponse:
    collection = visible(request, pk)
    get_object_or_404(collection.memberships, user=request.user).delete()
    messages.success(request, f"You have left “{collection.name}”.")
    return redirect("collections:list")
