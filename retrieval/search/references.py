"""The stored files that search indexes need."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from retrieval.search.models import SearchIndex
from retrieval.storage.arrays import array_file

KEPT_UNUSED = timedelta(days=180)


def referenced_files(owner_id: int) -> Iterator[str]:
    indexes = SearchIndex.objects.filter(collection__owner=owner_id)
    for names in indexes.values_list("files", flat=True):
        yield from map(array_file, names)


def drop_abandoned(owner_id: int) -> None:
    indexes = SearchIndex.objects.filter(collection__owner=owner_id)
    indexes.filter(used_on__lt=timezone.localdate() - KEPT_UNUSED).delete()
    indexes.filter(collection__current_version__image_count=0).delete()
    for index in indexes.select_related("job", "collection").defer("files"):
        # A retry could find an earlier version's images gone. The next search starts a new job.
        job, current = index.job, index.collection.current_version_id
        if job and job.can_retry and job.arguments["version"] != current:
            job.delete()
