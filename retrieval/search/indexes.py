"""Getting at a collection's index, and having it built or extended when a search needs that."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from engine.search.gallery import Gallery
from engine.store import LostArrays
from retrieval.collections.models import Collection
from retrieval.jobs import control
from retrieval.jobs.models import Job
from retrieval.search import warm
from retrieval.search.models import SearchIndex
from retrieval.search.tasks import BuildIndex


@dataclass(frozen=True)
class Readiness:
    gallery: Gallery | None  # None until there is an index to search, even an outdated one
    job: Job | None  # at work on the index, or stopped short


def prepare(collection: Collection, user: Any, preset: str, with_graph: bool) -> Readiness:
    indexes = SearchIndex.objects.select_related("job").defer("files")
    index, _ = indexes.get_or_create(collection=collection, preset=preset)
    if index.used_on != timezone.localdate():
        indexes.filter(pk=index.pk).update(used_on=timezone.localdate())

    gallery = _open(collection, index)
    has_graph = gallery is not None and gallery.index.graph is not None
    usable = gallery if has_graph or not with_graph else None
    if usable and not len(usable.unindexed) and not usable.holds_departed_images:
        return Readiness(usable, None)

    job = index.job
    if job and job.is_active:
        return Readiness(usable, job)
    if job and job.arguments["version"] == collection.current_version_id:
        if job.can_retry:
            return Readiness(usable, job)
        if usable:  # The images that it lacks were set aside.
            return Readiness(usable, None)
    return Readiness(usable, _start(collection, index, user, with_graph or has_graph))


def _open(collection: Collection, index: SearchIndex) -> Gallery | None:
    if index.manifest:
        with suppress(LostArrays):
            return warm.gallery(collection.owner_id, collection.current_version, index)
    return None


@transaction.atomic
def _start(collection: Collection, seen: SearchIndex, user: Any, with_graph: bool) -> Job | None:
    index = SearchIndex.objects.select_for_update().get(pk=seen.pk)
    if index.job_id not in (seen.job_id, None):  # Another request got here first.
        return index.job
    if index.job:
        index.job.delete()
    index.job = control.start(
        BuildIndex,
        title=f"Index {collection.name} for {index.preset}",
        owner_id=collection.owner_id,
        started_by=user,
        arguments={
            "version": collection.current_version_id,
            "with_graph": with_graph,
            "previous": index.manifest,
        },
        url=reverse("search:collection", args=[collection.pk], query={"method": index.preset}),
    )
    index.save(update_fields=["job"])
    return index.job
