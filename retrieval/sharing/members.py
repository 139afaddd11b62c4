"""Colleagues' rights on a collection. Only its owner may change them; callers check that."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from engine.errors import InputError
from engine.images.paths import clean_text
from retrieval.collections.models import Collection, Membership


def members_of(collection: Collection) -> QuerySet[Membership]:
    return collection.memberships.select_related("user").order_by("user__username")


def colleagues_of(collection: Collection) -> QuerySet[User]:
    """Everyone who could be given rights."""
    return User.objects.filter(is_active=True).exclude(pk=collection.owner_id).order_by("username")


def grant(collection: Collection, username: str, role: str) -> Membership:
    """Make someone a member, or change their role."""
    user = colleagues_of(collection).filter(username__iexact=clean_text(username)).first()
    if user is None:
        raise InputError(f"No colleague is named {username!r}. The administrator can invite them.")
    return collection.memberships.update_or_create(user=user, defaults={"role": role})[0]
