"""What the web process keeps open between searches, so that a search costs only its scan."""

import threading
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db.models.signals import post_delete
from django.dispatch import receiver

from engine.images.dataset import Dataset, Item
from engine.pipeline.products import Recipe
from engine.pipeline.spec import MethodRun
from engine.search.gallery import Gallery
from engine.search.index import Index
from retrieval.collections.models import Entry, Version
from retrieval.search.models import SearchIndex
from retrieval.storage.workspace import workspace

KEPT_OPEN = 8

_opening = threading.RLock()  # or a burst of requests would each read the same large collection


class Catalogue:
    """A version's images by position, and the ids by which pages and the API know them."""

    def __init__(self, version: Version) -> None:
        rows = version.entries().values_list("pk", "path", "sha256", "pixel_hash", "label", "split")
        id_of = {Item(*fields): pk for pk, *fields in rows}
        self.dataset = Dataset(id_of)
        self.ids = [id_of[item] for item in self.dataset]
        self._collection_id = version.collection_id
        self._positions = {pk: position for position, pk in enumerate(self.ids)}

    def positions(self, ids: Sequence[int]) -> list[int]:
        """Of those that the version holds. An edit gives an image a new id, but links live on."""
        found = [self._positions[pk] for pk in ids if pk in self._positions]
        if earlier := [pk for pk in ids if pk not in self._positions]:
            entries = Entry.objects.filter(collection=self._collection_id, pk__in=earlier)
            for sha256 in entries.values_list("sha256", flat=True):
                if (position := self.position_of(sha256)) is not None:
                    found.append(position)
        return found

    def position_of(self, sha256: str) -> int | None:
        """Of the first image with this content."""
        position = bisect_left(self.dataset.items, sha256, key=lambda item: item.sha256)
        is_held = position < len(self.dataset) and self.dataset[position].sha256 == sha256
        return position if is_held else None


def catalogue(version: Version) -> Catalogue:
    with _opening:
        return _catalogue(version, version.created_at)


def gallery(owner_id: int, version: Version, index: SearchIndex) -> Gallery:
    """Raises `LostArrays` if the index has lost a file, or an earlier release made it."""
    with _opening:
        return _gallery(owner_id, catalogue(version), index.preset, index.manifest)


@lru_cache(KEPT_OPEN)
def _catalogue(version: Version, created_at: datetime) -> Catalogue:
    """The time is part of the key, since ids are given out again after a restore."""
    return Catalogue(version)


@lru_cache(KEPT_OPEN)
def _gallery(owner_id: int, images: Catalogue, preset: str, manifest: str) -> Gallery:
    index = Index(workspace(owner_id), Recipe.of(MethodRun.of(preset)), manifest)
    return Gallery(index, images.dataset)


@receiver(post_delete, sender=SearchIndex)
def close_all(**_: Any) -> None:
    """A deleted file keeps its space on disk for as long as it is mapped."""
    _gallery.cache_clear()
    _catalogue.cache_clear()
