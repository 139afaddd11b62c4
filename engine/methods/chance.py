"""Random rankings: the score that luck alone earns."""

import hashlib

import numpy as np
from pydantic import Field

from engine.arrays import Floats, Pixels
from engine.methods.base import Preset
from engine.methods.vectors import VectorMethod, VectorParameters

DIMENSIONS = 64


class ChanceParameters(VectorParameters):
    seed: int = Field(
        0, ge=0, lt=2**32, title="Seed", description="Each seed gives other random rankings."
    )


class Chance(VectorMethod[ChanceParameters]):
    """Each image gets a random point, drawn from its pixels so that file names cannot matter."""

    parameter_model = ChanceParameters
    presets = (
        Preset(
            "random",
            "Images in random order: what luck alone scores.",
            {"longest_side": 256},
            seconds_per_image=0.002,
        ),
    )

    def vector(self, image: Pixels) -> Floats:
        content = int.from_bytes(hashlib.sha256(image.tobytes()).digest())
        generator = np.random.default_rng([self.parameters.seed, *image.shape, content])
        return generator.standard_normal(DIMENSIONS)
