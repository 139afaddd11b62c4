"""Ojala's local binary patterns."""

import numpy as np
from pydantic import Field

from engine.arrays import Floats, Pixels
from engine.features.texture import pattern_histograms
from engine.methods.base import Preset
from engine.methods.vectors import VectorMethod, VectorParameters


class BinaryPatternParameters(VectorParameters):
    radii: int = Field(
        2,
        ge=1,
        le=5,
        title="Radii",
        description="Each pixel is compared with rings of neighbours 1, 2, … pixels away.",
    )


class BinaryPatterns(VectorMethod[BinaryPatternParameters]):
    parameter_model = BinaryPatternParameters
    presets = (
        Preset(
            "lbp",
            "Texture without colour: a histogram of local binary patterns.",
            {"longest_side": 512},
            seconds_per_image=0.025,
        ),
    )

    def vector(self, image: Pixels) -> Floats:
        return np.sqrt(pattern_histograms(image, range(1, self.parameters.radii + 1)))
