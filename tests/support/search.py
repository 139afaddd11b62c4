"""Indexes of small pictures, in the engine and on the site."""

import pytest

from engine.pipeline.local import run
from engine.pipeline.products import Recipe
from engine.pipeline.spec import MethodRun
from engine.search.building import IndexPlan
from engine.search.index import Index
from tests.support.photos import cuttings, workspace_in


class Library:
    """Ninety cuttings, and a workspace in which to index any of them."""

    def __init__(self, folder, dataset, files):
        self.dataset, self.files = dataset, files
        self.images = sorted(files)
        self.workspace = workspace_in(folder, files)

    def plan(self, images, previous="", preset="color-histogram", **settings):
        self.recipe = Recipe.of(MethodRun.of(preset, settings))
        return IndexPlan(self.workspace, self.recipe, set(images), True, previous)

    def build(self, *arguments, **settings):
        """The index, with its `name` and the `steps` that were taken."""
        plan, steps = self.plan(*arguments, **settings), []
        run(plan, steps.append, workers=1)
        index = Index(self.workspace, self.recipe, plan.name)
        index.name, index.steps = plan.name, steps
        return index


@pytest.fixture(scope="session")
def _ninety_cuttings():
    return cuttings(30)


@pytest.fixture
def library(tmp_path, _ninety_cuttings):
    return Library(tmp_path, *_ninety_cuttings)
