"""The fragments that each colour cluster, and each code, holds across an index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from engine.arrays import Integers, offsets_of
from engine.table import Table

Kind: TypeAlias = Literal["clusters", "codes"]


@dataclass(frozen=True)
class Walls:
    """`shards` hold images as `CodeBook.encode` gives them."""

    shards: Sequence[Table]
    kind: Kind

    def sizes(self) -> dict[int, int]:
        """How many fragments each number has. One that has none is absent."""
        labels = np.concatenate([shard.columns[self.kind] for shard in self.shards])
        return {number: size for number, size in enumerate(np.bincount(labels).tolist()) if size}

    def fragments(self, number: int) -> Integers:
        """Rows of (gallery column, fragment). Every image shows one before any shows a second."""
        found = []
        starts = offsets_of([len(shard) for shard in self.shards])
        for shard, start in zip(self.shards, starts[:-1], strict=True):
            offsets = shard.offsets[self.kind]
            rows = np.flatnonzero(shard.columns[self.kind] == number)
            images = np.searchsorted(offsets, rows, side="right") - 1
            coded = self.kind == "codes"
            fragments = shard.columns["fragments"][rows] if coded else rows - offsets[images]
            found.append(np.column_stack([start + images, fragments]))
        pairs = np.concatenate(found)
        turns = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
        return pairs[np.argsort(turns, kind="stable")]
