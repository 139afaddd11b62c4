"""The one file by which a search index is known: its layout and, if it has one, its graph."""

from dataclasses import dataclass
from typing import Self

from engine.arrays import Arrays
from engine.parameters import Stage
from engine.pipeline.products import Recipe
from engine.ranking.neighbours import NeighbourGraph
from engine.search.layout import Layout
from engine.store import LostArrays, Store


@dataclass(frozen=True)
class Manifest:
    layout: Layout
    graph: NeighbourGraph | None

    @classmethod
    def load(cls, store: Store, recipe: Recipe, name: str) -> Self:
        """An index that another version of the method made counts as lost."""
        if not name.startswith(folder_for(recipe)):
            raise LostArrays(name)
        arrays = store.load(name)
        graph = NeighbourGraph.from_arrays(arrays) if "neighbours" in arrays else None
        return cls(Layout.from_arrays(arrays), graph)

    def to_arrays(self) -> Arrays:
        return self.layout.to_arrays() | ({} if self.graph is None else self.graph.to_arrays())


def folder_for(recipe: Recipe) -> str:
    return f"searches/{recipe.key(Stage.RANK)}"
