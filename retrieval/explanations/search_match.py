"""Why an image matched a search. The address is the search's own."""

import base64
from bisect import bisect_left
from operator import attrgetter
from typing import Any

import numpy as np
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET
from PIL import Image

from engine.errors import InputError
from engine.images.decode import decode
from engine.methods.explanation import Explains, Pair, Subject
from engine.methods.registry import create
from engine.ranking.reranking import RerankParameters
from engine.search.gallery import Gallery, Matches, Query
from engine.store import LostArrays
from engine.table import Table
from retrieval.collections.models import Collection
from retrieval.collections.pictures import jpeg
from retrieval.collections.views.access import visible
from retrieval.explanations.evidence import LOST, NO_BREAKDOWN, Shown, Standing, evidence
from retrieval.search import warm
from retrieval.search.forms import SearchForm
from retrieval.search.indexes import prepare
from retrieval.search.searching import Question
from retrieval.storage.files import OwnerFiles, original

QUERY_PICTURE_SIDE = 800
COPY = "This image has the same pixels as the query, so it comes first without being compared."


@require_GET
def search_match(request: HttpRequest, pk: int, image_id: int) -> HttpResponse:
    collection = visible(request, pk)
    address = request.GET.copy()
    second = address.pop("column", None) == ["1"]
    back = reverse("search:collection", args=[pk], query=address)
    form = SearchForm(address, collection.current_version)
    try:
        question = form.question(request.user)
        preset, rerank = form.methods()[-1 if second else 0]
        context = _Search(collection, request.user, question, preset, rerank).explain(image_id)
    except InputError:
        return redirect(back)  # which says what is wrong, or shows the index being built
    context |= {"collection": collection, "back": back}
    return render(request, "explanations/search_match.html", context)


class _Search:
    def __init__(
        self, collection: Collection, user: Any, question: Question, preset: str, rerank: str
    ) -> None:
        self.collection, self.question, self.preset = collection, question, preset
        self.method = create(preset, {"rerank": rerank} if rerank else {})
        self.reranks = self.method.parameters.rerank != "none"
        self.catalogue = warm.catalogue(collection.current_version)
        stored = [] if isinstance(question.image, bytes) else [question.image]
        self.position = next(iter(self.catalogue.positions(stored)), None)
        if self.method.why_unavailable() or (stored and self.position is None):
            raise InputError("The search cannot be made.")
        gallery = prepare(collection, user, preset, self.reranks).gallery
        if gallery is None:
            raise InputError("The index is not ready.")
        self.gallery: Gallery = gallery

    def explain(self, image_id: int) -> dict[str, Any]:
        found = next(iter(self.catalogue.positions([image_id])), None)
        if found is None or not self.gallery.has_indexed(found):
            raise Http404
        query = self._query()
        picture = jpeg(Image.fromarray(query.pixels), QUERY_PICTURE_SIDE)
        source = f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"
        item = None if self.position is None else self.catalogue.dataset[self.position]
        try:
            workings = self._workings(query, found)
        except LostArrays:
            workings = {"notice": LOST}
        return workings | {
            "query": Shown(item.path, item.label, source)
            if item
            else Shown("Your file", "", source),
            "match": self._shown(found, "collections:preview"),
            "standing": self._standing(query, found),
        }

    def _query(self) -> Subject:
        image, region = self.question.image, self.question.region
        data = image if self.position is None else self._read(self.position)
        side = self.method.parameters.longest_side
        pixels = region.pixels(data, side) if region else decode(data, side)
        return Subject(pixels, self.gallery.index.method.describe([pixels])[0])

    def _workings(self, query: Subject, found: int) -> dict[str, Any]:
        index, sha256 = self.gallery.index, self.catalogue.dataset[found].sha256
        column, left_out = index.layout.column_of[sha256], self.gallery.left_out(self.position)
        if column in left_out:
            return {"notice": COPY}
        if not isinstance(self.method, Explains):
            return {"notice": NO_BREAKDOWN}
        pixels = decode(self._read(found), self.method.parameters.longest_side)
        match = Subject(pixels, index.shards.indexed.described.gather([sha256])[0])
        pair = Pair(query, match, index.shards.model, column, left_out, lambda: index.shards.tables)

        def show(other: int, fragment: int | None) -> Shown:
            items = self.catalogue.dataset.items
            position = bisect_left(items, index.layout.images[other], key=attrgetter("sha256"))
            return self._shown(position, "collections:thumbnail")

        return evidence(self.method.explain(pair), pair, show)

    def _standing(self, subject: Subject, found: int) -> Standing:
        index, question = self.gallery.index, self.question
        indexed = self.method.index(index.shards.model, Table.from_rows([subject.descriptor]))
        query = Query(indexed, self.position)
        marks = self.catalogue.positions(question.good), self.catalogue.positions(question.bad)
        final = self.gallery.search(query, self.method.parameters, *marks, question.label)
        causes = ["re-ranking"] * self.reranks + ["your feedback"] * any(marks)
        if not causes:
            return Standing(self.preset, _rank(final, found))
        first = self.gallery.search(query, RerankParameters(), label=question.label)
        return Standing(self.preset, _rank(final, found), " and ".join(causes), _rank(first, found))

    def _read(self, position: int) -> bytes:
        sha256 = self.catalogue.dataset[position].sha256
        return OwnerFiles(self.collection.owner_id).read(original(sha256))

    def _shown(self, position: int, picture: str) -> Shown:
        """It links to a search with that image."""
        item, pk = self.catalogue.dataset[position], self.collection.pk
        address = {"image": self.catalogue.ids[position], "method": self.preset}
        url = reverse("search:collection", args=[pk], query=address)
        return Shown(item.path, item.label, reverse(picture, args=[pk, item.sha256]), url)


def _rank(matches: Matches, position: int) -> int | None:
    places = np.flatnonzero(matches.positions == position)
    return int(places[0]) + 1 if len(places) else None
