"""Distances from indexed queries to an indexed gallery, in tiles that are stored as scratch."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from engine.arrays import Arrays, Floats, Integers, offsets_of
from engine.errors import InputError
from engine.methods.base import PairwiseMethod
from engine.parameters import Stage, digest
from engine.pipeline.products import Indexed
from engine.pipeline.steps import Product, Step


class Compared(Product):
    title = "Comparing images"

    def __init__(self, queries: Indexed, gallery: Indexed, *settings: object) -> None:
        key = digest(
            gallery.recipe.key(Stage.RANK), gallery.folder, queries.parts, gallery.parts, settings
        )
        super().__init__(gallery.store, f"scratch/{key}", [gallery, queries])
        self.queries = queries
        self.gallery = gallery

    @abstractmethod
    def block_rows(self, block: int, rows: Integers) -> Floats:
        """Distances to the whole gallery from some rows of one block of queries."""

    def rows(self, queries: Integers) -> Floats:
        offsets = offsets_of([len(block) for block in self.queries.blocks])
        blocks = np.searchsorted(offsets, queries, side="right") - 1
        distances = np.empty((len(queries), len(self.gallery)), np.float32)
        for block in np.unique(blocks):
            wanted = blocks == block
            distances[wanted] = self.block_rows(block, queries[wanted] - offsets[block])
        if np.isnan(distances).any():
            raise InputError(
                f"{self.gallery.recipe.preset.name} gave a distance that is not a number. "
                "Check its parameters, and how it treats flat and tiny images."
            )
        return distances

    def cost(self, block: int, gallery_images: int) -> float:
        pairs = len(self.queries.blocks[block]) * gallery_images
        return pairs * self.gallery.recipe.preset.seconds_per_pair


class Tiles(Compared):
    """A tile for each pair of blocks. Within one set of images, a tile serves both directions."""

    def __init__(self, method: PairwiseMethod, queries: Indexed, gallery: Indexed) -> None:
        self.method = method
        self.both_ways = queries is gallery
        super().__init__(queries, gallery, self.both_ways)

    def steps(self) -> list[Step]:
        return [
            self.step(f"{row}-{column}", self.cost(row, len(images)))
            for row in range(len(self.queries.blocks))
            for column, images in enumerate(self.gallery.blocks)
            if column >= row or not self.both_ways
        ]

    def make(self, step: Step) -> Arrays:
        row, column = map(int, step.part.split("-"))
        first = self.queries.shard(row)
        if not self.both_ways:
            return {"forward": self.method.distances(first, self.gallery.shard(column))}
        second = first if row == column else self.gallery.shard(column)
        forward, backward = self.method.distances_both_ways(first, second)
        return {"forward": forward, "backward": backward}

    def block_rows(self, block: int, rows: Integers) -> Floats:
        return np.hstack(
            [self._tile(block, other)[rows] for other in range(len(self.gallery.blocks))]
        )

    def _tile(self, row: int, column: int) -> Floats:
        if self.both_ways and column < row:
            return self.load(f"{column}-{row}")["backward"]
        return self.load(f"{row}-{column}")["forward"]


class Stripes(Compared):
    """Whole rows at a time, for a method such as voting, where the gallery's images compete."""

    def __init__(self, queries: Indexed, gallery: Indexed, left_out: Sequence[Integers]) -> None:
        super().__init__(queries, gallery, [columns.tolist() for columns in left_out])
        self.left_out = left_out

    def steps(self) -> list[Step]:
        blocks = range(len(self.queries.blocks))
        return [self.step(str(block), self.cost(block, len(self.gallery))) for block in blocks]

    def make(self, step: Step) -> Arrays:
        block = int(step.part)
        queries = self.queries.shard(block)
        first = sum(map(len, self.queries.blocks[:block]))
        left_out = self.left_out[first : first + len(queries)]
        return {"distances": self.gallery.searcher.distances(queries, left_out)}

    def block_rows(self, block: int, rows: Integers) -> Floats:
        return self.load(str(block))["distances"][rows]
