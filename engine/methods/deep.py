"""Embeddings from a pretrained network."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from engine.arrays import Arrays, Pixels
from engine.errors import InputError
from engine.features.embeddings import Checkpoint, embed_images, find_checkpoint
from engine.methods.base import Preset
from engine.methods.vectors import VectorParameters, VectorSpaceMethod

DEFAULT_MODEL = "facebook/dinov2-small"


class DeepEmbedding(VectorSpaceMethod[VectorParameters]):
    """The model is no parameter: only the administrator may choose what the server loads."""

    batch_size = 16
    presets = (
        Preset(
            "dinov2",
            "A pretrained neural network's view of each image. It matches subjects more than "
            "colours, and is slow without a GPU.",
            {"longest_side": 768},
            seconds_per_image=0.15,
        ),
    )

    @classmethod
    def why_unavailable(cls) -> str | None:
        if find_spec("torch") and find_spec("transformers"):
            return None
        return "It needs the deep extra: pip install -e '.[deep]'."

    def identity(self) -> Any:
        return [*super().identity(), self._checkpoint().revision]

    def describe(self, images: Sequence[Pixels]) -> list[Arrays]:
        return [{"vector": vector} for vector in embed_images(self._checkpoint(), images)]

    def _checkpoint(self) -> Checkpoint:
        if reason := self.why_unavailable():
            raise InputError(f"dinov2 cannot run here. {reason}")
        return find_checkpoint(os.environ.get("CBIR_DEEP_MODEL") or DEFAULT_MODEL)
