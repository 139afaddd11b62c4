"""Building a search index, or bringing one up to date, by the pipeline's steps."""

from collections.abc import Set

import numpy as np

from engine.arrays import Arrays
from engine.parameters import digest
from engine.pipeline.products import Indexed, Recipe
from engine.pipeline.steps import GoalPlan, Product, Step
from engine.pipeline.workspace import Workspace
from engine.search.graph import Links, new_links, updated_links
from engine.search.layout import Layout
from engine.search.manifest import Manifest, folder_for
from engine.store import LostArrays


class IndexPlan(GoalPlan):
    """The steps towards an index of `images`, which then has the name `name`.

    `previous` names an index to extend. Its model is kept, with the shards and links that hold.
    """

    def __init__(
        self,
        workspace: Workspace,
        recipe: Recipe,
        images: Set[str],
        with_graph: bool,
        previous: str = "",
    ) -> None:
        old = _extensible(workspace, recipe, previous, images)
        layout = old.layout.changed_to(images) if old else Layout.of(images, recipe.method)
        indexed = layout.indexed(workspace, recipe)
        links = _links(indexed, layout, old) if with_graph else None
        manifest = _ManifestFile(indexed, layout, links)
        super().__init__([manifest, indexed, indexed.trained])
        self._indexed = indexed
        [self.name] = manifest.files()

    def kept_files(self) -> list[str]:
        """What the index reads, and the descriptors that it would need to rewrite a shard."""
        return [file for goal in (*self._goals, self._indexed.described) for file in goal.files()]


class _ManifestFile(Product):
    title = "Finishing the index"

    def __init__(self, indexed: Indexed, layout: Layout, links: Links | None) -> None:
        needs = [indexed] if links is None else [links]
        super().__init__(indexed.store, folder_for(indexed.recipe), needs)
        self.layout = layout
        self.links = links
        self.part = digest(indexed.folder, indexed.parts, layout.added, links is None)

    def steps(self) -> list[Step]:
        return [self.step(self.part, 1e-5 * len(self.layout.images))]

    def make(self, step: Step) -> Arrays:
        return Manifest(self.layout, self.links.graph() if self.links else None).to_arrays()


def _extensible(
    workspace: Workspace, recipe: Recipe, name: str, images: Set[str]
) -> Manifest | None:
    if not name:
        return None
    try:
        old = Manifest.load(workspace.store, recipe, name)
        old.layout.indexed(workspace, recipe).trained.model()
    except LostArrays:
        return None
    outgrown = old.layout.changed_to(images).has_outgrown_its_model
    return None if outgrown and recipe.method.retrains else old


def _links(indexed: Indexed, layout: Layout, old: Manifest | None) -> Links:
    if old is None or old.graph is None:
        return new_links(indexed)
    moved_to = np.array([layout.column_of.get(image, -1) for image in old.layout.images])
    return updated_links(indexed, old.graph, moved_to)
