"""Why an image matched a search. The address is the search's own."""

import base64
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET
from PIL import Image

from engine.arrays import Pixels
from engine.errors import InputError
from engine.images.decode import decode
from engine.methods.explanation import Explains, Pair, Subject
from engine.search.gallery import Gallery
from engine.store import LostArrays
from retrieval.collections.models import Collection
from retrieval.collections.pictures import jpeg
from retrieval.collections.views.access import visible
from retrieval.explanations.evidence import LOST, NO_BREAKDOWN, Shown, Standing, evidence
from retrieval.search.forms import SearchForm
from retrieval.search.indexes import prepare
from retrieval.search.query_files import QUERY_PICTURE_SIDE
from retrieval.search.searching import Answer, Question, search
from retrieval.search.warm import Catalogue
from retrieval.storage.files import OwnerFiles, original

COPY = "This image has the same pixels as the query, so it comes first without being compared."


@require_GET
def search_match(request: HttpRequest, pk: int, image_id: int) -> HttpResponse:
    collection, user = visible(request, pk), request.user
    address = request.GET.copy()
    second = address.pop("column", None) == ["1"]
    # The search page says what is wrong with an address, or shows the index being built.
    back = reverse("search:collection", args=[pk], query=address)
    form = SearchForm(address, collection.current_version)
    try:
        question = form.question(user)
        answer = search(collection, user, question, *form.methods()[-1 if second else 0])
    except InputError:
        return redirect(back)
    gallery = prepare(collection, user, answer.method, with_graph=False).gallery
    if answer.results is None or gallery is None:
        return redirect(back)

    searched = _Searched(collection, answer.results.catalogue, gallery, question, answer.method)
    found = searched.position(image_id)
    if found is None or not gallery.has_indexed(found):
        raise Http404
    standing = Standing(answer.method, _rank(answer, found))
    causes = {"re-ranking": answer.rerank != "none", "your feedback": question.good or question.bad}
    if reordered_by := " and ".join(cause for cause, applies in causes.items() if applies):
        first = search(collection, user, replace(question, good=(), bad=()), answer.method, "none")
        standing = replace(standing, reordered_by=reordered_by, first_rank=_rank(first, found))
    context = {"collection": collection, "back": back, "standing": standing}
    return render(request, "explanations/search_match.html", context | searched.explain(found))


@dataclass(frozen=True)
class _Searched:
    collection: Collection
    catalogue: Catalogue
    gallery: Gallery
    question: Question
    preset: str

    def position(self, image: int | bytes) -> int | None:
        positions = [] if isinstance(image, bytes) else self.catalogue.positions([image])
        return positions[0] if positions else None

    def explain(self, found: int) -> dict[str, Any]:
        image, region = self.question.image, self.question.region
        position, side = self.position(image), self.gallery.index.method.parameters.longest_side
        data = cast(bytes, image) if position is None else self._read(position)
        pixels = region.pixels(data, side) if region else decode(data, side)
        # A rectangle, or an upload, has no stored picture.
        picture = base64.b64encode(jpeg(Image.fromarray(pixels), QUERY_PICTURE_SIDE)).decode()
        named = Shown("Your file", "", "") if position is None else self._shown(position)
        try:
            workings = self._workings(pixels, position, found)
        except LostArrays:
            workings = {"notice": LOST}
        query = replace(named, source=f"data:image/jpeg;base64,{picture}")
        return workings | {"query": query, "match": self._shown(found, "collections:preview")}

    def _workings(self, pixels: Pixels, position: int | None, found: int) -> dict[str, Any]:
        index, items = self.gallery.index, self.catalogue.dataset.items
        method, shards, sha256 = index.method, index.shards, items[found].sha256
        column, left_out = index.layout.column_of[sha256], self.gallery.left_out(position)
        if column in left_out:
            return {"notice": COPY}
        if not isinstance(method, Explains):
            return {"notice": NO_BREAKDOWN}

        def show(other: int, fragment: int | None) -> Shown:
            return self._shown(cast(int, self.catalogue.position_of(index.layout.images[other])))

        query = Subject(pixels, method.describe([pixels])[0])
        match = Subject(
            decode(self._read(found), method.parameters.longest_side),
            shards.indexed.described.gather([sha256])[0],
        )
        pair = Pair(query, match, shards.model, column, left_out, lambda: shards.tables)
        return evidence(method.explain(pair), pair, show)

    def _read(self, position: int) -> bytes:
        sha256 = self.catalogue.dataset[position].sha256
        return OwnerFiles(self.collection.owner_id).read(original(sha256))

    def _shown(self, position: int, picture: str = "collections:thumbnail") -> Shown:
        """It links to a search with that image."""
        item, pk = self.catalogue.dataset[position], self.collection.pk
        address = {"image": self.catalogue.ids[position], "method": self.preset}
        url = reverse("search:collection", args=[pk], query=address)
        return Shown(item.path, item.label, reverse(picture, args=[pk, item.sha256]), url)


def _rank(answer: Answer, position: int) -> int | None:
    if answer.results is None:
        return None
    places = np.flatnonzero(answer.results.matches.positions == position)
    return int(places[0]) + 1 if len(places) else None
