"""A search in this process, keeping nothing: for the command line and for notebooks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engine.images.dataset import Dataset, ReadImage
from engine.pipeline.local import run, temporary_workspace
from engine.pipeline.products import Recipe
from engine.pipeline.steps import Plan
from engine.search.building import IndexPlan
from engine.search.gallery import Gallery
from engine.search.index import Index


@contextmanager
def open_gallery(
    recipe: Recipe, dataset: Dataset, read_image: ReadImage, build: Callable[[Plan], None] = run
) -> Iterator[Gallery]:
    with temporary_workspace(read_image) as workspace:
        with_graph = recipe.method.parameters.rerank != "none"
        plan = IndexPlan(workspace, recipe, {item.sha256 for item in dataset}, with_graph)
        build(plan)
        yield Gallery(Index(workspace, recipe, plan.name), dataset)
