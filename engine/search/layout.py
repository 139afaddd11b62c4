"""Which images an index holds, in which shards, and which its model learned from."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from engine.arrays import Arrays, offsets_of
from engine.methods.base import Method
from engine.pipeline.products import Described, Indexed, Recipe, Trained, chunk_size, chunked
from engine.pipeline.workspace import Workspace


@dataclass(frozen=True)
class Layout:
    """Images are known by SHA-256. An image's *column* is its place in `images`."""

    blocks: Sequence[Sequence[str]]  # one for each shard
    training: Sequence[str]
    founders: int  # how many images there were when the model was trained
    added: int = 0  # and how many have come since

    @classmethod
    def of(cls, images: Set[str], method: Method) -> Self:
        ordered = sorted(images)
        training = ordered[: method.training_images] if method.learns else []
        return cls(chunked(ordered, _shard_size(images)), training, len(ordered))

    def changed_to(self, images: Set[str]) -> Self:
        """Add shards for new images, and rewrite only those that lose one or are small."""
        new = images - set(self.images)
        if not new and len(images) == len(self.images):
            return self
        size = _shard_size(images)
        remaining = [[image for image in block if image in images] for block in self.blocks]
        kept = [block for block in remaining if 2 * len(block) >= size]
        loose = sorted(images - {image for block in kept for image in block})
        blocks = [*kept, *chunked(loose, size)]
        return type(self)(blocks, self.training, self.founders, self.added + len(new))

    @property
    def has_outgrown_its_model(self) -> bool:
        """A model suits later images less well, the more they differ from those it has seen."""
        return bool(self.training) and self.added > self.founders

    @cached_property
    def images(self) -> list[str]:
        return [image for block in self.blocks for image in block]

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {image: column for column, image in enumerate(self.images)}

    def indexed(self, workspace: Workspace, recipe: Recipe) -> Indexed:
        described = Described(workspace, recipe, self.images)
        return Indexed(Trained(described, self.training), self.blocks)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        images, training = (arrays[name].astype(str).tolist() for name in ("images", "training"))
        blocks = [images[start:stop] for start, stop in pairwise(arrays["offsets"].tolist())]
        return cls(blocks, training, *arrays["history"].tolist())

    def to_arrays(self) -> Arrays:
        return {
            "images": np.array(self.images, dtype="S64"),
            "offsets": offsets_of([len(block) for block in self.blocks]),
            "training": np.array(self.training, dtype="S64"),
            "history": np.array([self.founders, self.added]),
        }


def _shard_size(images: Set[str]) -> int:
    return chunk_size(len(images), 8, least=64, most=1024)
