"""Cluster shapes, with clusters that the whole collection shares.

Sharing them settles which cluster matches which. An image then becomes one short vector, made from
how its clusters' centres and shapes depart from the collection's.
"""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Arrays, Floats, Pixels
from engine.features.cells import CHANNELS, Cells, measure_cells
from engine.methods.base import Preset
from engine.methods.explanation import Explanation, Pair
from engine.methods.shapes_plus_encoder import Encoder
from engine.methods.shapes_plus_explanation import explain_shared_clusters
from engine.methods.shapes_plus_parameters import ShapesPlusParameters
from engine.methods.vectors import VectorSpaceMethod
from engine.ranking.projection import neighbour_whitening, principal_axes
from engine.ranking.vectors import unit_rows
from engine.table import Table


class ShapesPlus(VectorSpaceMethod[ShapesPlusParameters]):
    parameter_model = ShapesPlusParameters
    learns = True
    presets = (
        Preset(
            "shapes-plus",
            "Clusters of colour, texture and outline, learned from the collection and re-ranked.",
            {"longest_side": 448, "rerank": "diffusion"},
            seconds_per_image=0.006,
        ),
    )

    def describe(self, images: Sequence[Pixels]) -> list[Arrays]:
        grids = [measure_cells(image, self.parameters.cells) for image in images]
        return [
            {"cells": grid.reshape(-1, CHANNELS), "rows": np.array([len(grid)])} for grid in grids
        ]

    def train(self, descriptors: Table) -> Arrays:
        chosen = self.parameters
        images = _grids(descriptors)
        encoder = Encoder.fit(chosen, images)
        vectors = encoder.vectors(images)
        # Counting one more image, at zero, keeps a gallery's only image off its own mean.
        mean = vectors.sum(axis=0) / (len(vectors) + 1)
        vectors -= mean
        axes = principal_axes(vectors, chosen.dimensions, chosen.seed)
        whitening = neighbour_whitening(vectors @ axes, chosen.whitening_rounds)
        return encoder.to_arrays() | {"mean": mean, "projection": axes @ whitening}

    def embed(self, model: Arrays, descriptors: Table) -> Floats:
        vectors = Encoder.from_arrays(self.parameters, model).vectors(_grids(descriptors))
        vectors -= model["mean"]
        return unit_rows(vectors @ model["projection"])

    def explain(self, pair: Pair) -> Explanation:
        descriptors = Table.from_rows([pair.query.descriptor, pair.match.descriptor])
        indexed = self.index(pair.model, descriptors)
        encoder = Encoder.from_arrays(self.parameters, pair.model)
        distance = float(self.distances(indexed, indexed)[0, 1])
        return explain_shared_clusters(encoder, pair, _grids(descriptors), distance)


def _grids(descriptors: Table) -> list[Cells]:
    return [image["cells"].reshape(image["rows"][0], -1, CHANNELS) for image in descriptors]
