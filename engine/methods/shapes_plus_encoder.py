"""From an image's cells to its long vector: how it departs from each of the shared clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from engine.arrays import Arrays, Floats
from engine.clustering.kmeans import sample_rows
from engine.clustering.vocabulary import Vocabulary
from engine.features.cells import Aspect, Cells, aspect_of
from engine.methods.shapes_plus_parameters import ShapesPlusParameters
from engine.ranking.vectors import unit_rows

_TRAINING_CELLS = 30_000


@dataclass(frozen=True)
class Encoder:
    parameters: ShapesPlusParameters
    vocabularies: dict[Aspect, Vocabulary]

    @classmethod
    def fit(cls, parameters: ShapesPlusParameters, images: Sequence[Cells]) -> Self:
        vocabularies = {}
        # Given too many clusters, a handful of images would each get their own, and share none.
        clusters = min(parameters.clusters, max(len(images), 2) ** 2)
        for aspect in parameters.aspects:
            points = (np.hstack(_points(cells, aspect, parameters.position)) for cells in images)
            sample = sample_rows(points, len(images), _TRAINING_CELLS, parameters.seed)
            features, places = np.hsplit(sample, [-2])
            vocabularies[aspect] = Vocabulary.fit(features, places, clusters, parameters.seed)
        return cls(parameters, vocabularies)

    @classmethod
    def from_arrays(cls, parameters: ShapesPlusParameters, arrays: Arrays) -> Self:
        aspects = parameters.aspects
        return cls(parameters, {name: Vocabulary.from_arrays(arrays, name) for name in aspects})

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for aspect, vocabulary in self.vocabularies.items():
            arrays |= vocabulary.to_arrays(aspect)
        return arrays

    def vectors(self, images: Sequence[Cells]) -> Floats:
        return np.array([np.concatenate(self.parts(cells), axis=None) for cells in images])

    def parts(self, cells: Cells) -> list[Floats]:
        """The long vector, aspect by aspect: clusters × (centre, shape) × axes."""
        chosen = self.parameters
        parts = []
        for aspect, vocabulary in self.vocabularies.items():
            raw = vocabulary.departures(*_points(cells, aspect, chosen.position))
            if not chosen.shapes:
                raw[:, 1] = 0
            parts.append(chosen.aspects[aspect] ** 0.5 * _evened(raw, chosen.power))
        return parts

    def claims(self, cells: Cells) -> list[Floats]:
        """For each aspect, the probability of each cluster at each cell."""
        return [
            vocabulary.claims(*_points(cells, aspect, self.parameters.position))
            for aspect, vocabulary in self.vocabularies.items()
        ]


def _points(cells: Cells, aspect: Aspect, position: float) -> tuple[Floats, Floats]:
    """The features and the weighted place of each cell."""
    places = _places(*cells.shape[:2])
    return aspect_of(cells, aspect).reshape(len(places), -1), position * places


@lru_cache(maxsize=64)
def _places(rows: int, columns: int) -> Floats:
    """From −½ to ½: top to bottom, and middle to side, since a mirrored scene is the same scene."""
    down, across = np.indices((rows, columns), np.float32).reshape(2, -1) + 0.5
    return np.column_stack([down / rows, np.abs(2 * across / columns - 1)]) - 0.5


def _evened(departures: Floats, power: float) -> Floats:
    """Raise each value to the power, then root each cluster's length. The whole has length 1."""
    values = np.copysign(np.abs(departures) ** power, departures).reshape(len(departures), -1)
    clusters = unit_rows(values) * np.linalg.norm(values, axis=1, keepdims=True) ** 0.5
    return unit_rows(clusters.ravel()).reshape(departures.shape)
