"""Cluster shapes, with clusters that the whole collection shares.

Sharing them settles which cluster matches which. An image then becomes one short vector, made from
how its clusters' centres and shapes depart from the collection's.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from engine.arrays import Arrays, Floats, Pixels
from engine.clustering.kmeans import sample_rows
from engine.clustering.vocabulary import Vocabulary
from engine.features.cells import CHANNELS, Aspect, Cells, aspect_of, measure_cells
from engine.methods.base import Preset
from engine.methods.shapes_plus_parameters import ShapesPlusParameters
from engine.methods.vectors import VectorSpaceMethod
from engine.ranking.projection import neighbour_whitening, principal_axes
from engine.ranking.vectors import unit_rows
from engine.table import Table

_TRAINING_CELLS = 30_000


class ShapesPlus(VectorSpaceMethod[ShapesPlusParameters]):
    parameter_model = ShapesPlusParameters
    learns = True
    presets = (
        Preset(
            "shapes-plus",
            "Clusters of colour, texture and outline, learned from the collection and re-ranked.",
            {"longest_side": 448, "rerank": "diffusion"},
            seconds_per_image=0.008,
        ),
    )

    def describe(self, images: Sequence[Pixels]) -> list[Arrays]:
        grids = [measure_cells(image, self.parameters.cells) for image in images]
        return [{"cells": grid.ravel(), "rows": np.array([len(grid)])} for grid in grids]

    def train(self, descriptors: Table) -> Arrays:
        chosen = self.parameters
        model: Arrays = {}
        for aspect in chosen.aspects:
            model |= self._vocabulary(descriptors, aspect).to_arrays(aspect)
        vectors = self._long_vectors(model, descriptors)
        # Counting one more image, at zero, keeps the only image of a gallery off its own mean.
        model["mean"] = vectors.sum(axis=0) / (len(vectors) + 1)
        vectors -= model["mean"]
        axes = principal_axes(vectors, chosen.dimensions, chosen.seed)
        whitening = neighbour_whitening(vectors @ axes, chosen.whitening_rounds)
        return model | {"projection": axes @ whitening}

    def embed(self, model: Arrays, descriptors: Table) -> Floats:
        vectors = self._long_vectors(model, descriptors)
        vectors -= model["mean"]
        return unit_rows(vectors @ model["projection"])

    def _vocabulary(self, descriptors: Table, aspect: Aspect) -> Vocabulary:
        chosen = self.parameters
        points = (np.hstack(self._points(_cells(image), aspect)) for image in descriptors)
        sample = sample_rows(points, len(descriptors), _TRAINING_CELLS, chosen.seed)
        return Vocabulary.fit(sample[:, :-2], sample[:, -2:], chosen.clusters, chosen.seed)

    def _points(self, cells: Cells, aspect: Aspect) -> tuple[Floats, Floats]:
        """The features and the place of each cell."""
        places = _places(*cells.shape[:2])
        # Left and right are alike: a mirrored scene is the same scene.
        folded = np.column_stack([places[:, 0], 2 * np.abs(places[:, 1]) - 0.5])
        return aspect_of(cells, aspect).reshape(len(places), -1), self.parameters.position * folded

    def _long_vectors(self, model: Arrays, descriptors: Iterable[Arrays]) -> Floats:
        vocabularies = {
            name: Vocabulary.from_arrays(model, name) for name in self.parameters.aspects
        }
        rows = (self._departures(vocabularies, _cells(image)) for image in descriptors)
        return np.array([np.concatenate(row, axis=None) for row in rows])

    def _departures(self, vocabularies: dict[Aspect, Vocabulary], cells: Cells) -> list[Floats]:
        """For each aspect: clusters × (centre, shape) × axes, scaled to the aspect's weight."""
        chosen = self.parameters
        emphasis = np.exp(-chosen.focus * np.square(_places(*cells.shape[:2])).sum(axis=1))
        emphasis /= emphasis.sum()
        parts = []
        for aspect, vocabulary in vocabularies.items():
            raw = vocabulary.departures(*self._points(cells, aspect), emphasis)
            evened = _evened(raw if chosen.shapes else raw[:, :1], chosen.power)
            parts.append(chosen.aspects[aspect] ** 0.5 * evened)
        return parts


def _cells(descriptor: Arrays) -> Cells:
    return descriptor["cells"].reshape(descriptor["rows"][0], -1, CHANNELS)


@lru_cache(maxsize=64)
def _places(rows: int, columns: int) -> Floats:
    """How far down and across each cell lies from the middle, as shares of the image's sides."""
    places = (np.indices((rows, columns)).reshape(2, -1).T + 0.5) / (rows, columns) - 0.5
    return places.astype(np.float32)


def _evened(departures: Floats, power: float) -> Floats:
    """Raise each value, and then each cluster's length, to the power. The whole has length 1."""
    values = np.copysign(np.abs(departures) ** power, departures).reshape(len(departures), -1)
    clusters = unit_rows(values) * np.linalg.norm(values, axis=1, keepdims=True) ** power
    return unit_rows(clusters.ravel()).reshape(departures.shape)
