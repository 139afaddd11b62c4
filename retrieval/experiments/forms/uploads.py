from pathlib import PurePath
from typing import get_args

from django import forms

from engine.images import limits
from engine.images.paths import clean_text
from engine.pipeline.spec import UploadedRun
from engine.ranking.reranking import RerankParameters
from engine.ranking.vectors import VectorDistance
from retrieval.collections.models import Collection
from retrieval.experiments.forms.fields import cleaned, options_of
from retrieval.experiments.launching import upload_run
from retrieval.experiments.models import LONGEST_NAME

_RERANK = RerankParameters.model_fields["rerank"]


class UploadForm(forms.Form):
    prefix = "upload"

    file = forms.FileField(
        help_text="Embeddings: an .npz of “paths” and “vectors”, or a CSV or xlsx with an image’s "
        "name and numbers in each row. A distance matrix or a TREC run will do too. "
        "Images are matched by file name."
    )
    name = forms.CharField(
        label="Name of the run",
        max_length=LONGEST_NAME,
        required=False,
        widget=forms.TextInput({"placeholder": "The file’s name"}),
    )
    distance = forms.ChoiceField(
        choices=[(distance, distance) for distance in get_args(VectorDistance)],
        help_text="How embeddings are compared.",
    )
    rerank = forms.ChoiceField(
        label=_RERANK.title,
        choices=[(option, option) for option in options_of(_RERANK)],
        help_text="Improves each ranking with the rest of the collection.",
    )

    def save(self, collection: Collection) -> UploadedRun:
        given = cleaned(self)
        file, distance, rerank = given["file"], given["distance"], given["rerank"]
        limits.FILE_SIZE.check(file.size, file.name)
        telling = [
            f"distance={distance}" * (distance != "cosine"),
            f"rerank={rerank}" * (rerank != "none"),
        ]
        return UploadedRun(
            name=clean_text(given["name"] or " ".join([PurePath(file.name).stem, *telling])),
            upload=upload_run(collection, file.name, file.read(), distance),
            reranking=RerankParameters(rerank=rerank),
        )
