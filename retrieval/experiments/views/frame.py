from typing import Any

from django.http import HttpRequest

from retrieval.collections.models import Collection


def collection_frame(request: HttpRequest, collection: Collection, tab: str) -> dict[str, Any]:
    return {
        "collection": collection,
        "version": collection.current_version,
        "can_edit": collection.is_editable_by(request.user),
        "tab": tab,
    }
