"""The colour histogram: the baseline that any new method should beat."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine.arrays import Arrays, Floats, Pixels
from engine.features.color_statistics import hsv_histogram
from engine.methods.base import Preset
from engine.methods.vectors import VectorMethod, VectorParameters
from engine.parameters import Stage
from engine.table import Table


class ColorHistogramParameters(VectorParameters):
    hues: int = Field(18, ge=1, le=64, title="Hues", description="Bins around the colour wheel.")
    saturations: int = Field(
        4, ge=1, le=16, title="Saturations", description="Bins from grey to vivid."
    )
    values: int = Field(4, ge=1, le=16, title="Values", description="Bins from dark to bright.")
    square_root: Annotated[bool, Stage.INDEX] = Field(
        True,
        title="Square root",
        description="Keeps one large area of colour from deciding the match. Without it, the "
        "Manhattan distance ranks as histogram intersection does.",
    )


class ColorHistogram(VectorMethod[ColorHistogramParameters]):
    parameter_model = ColorHistogramParameters
    presets = (
        Preset(
            "color-histogram",
            "How much of each colour an image holds, wherever it lies.",
            seconds_per_image=0.004,
        ),
    )

    def vector(self, image: Pixels) -> Floats:
        chosen = self.parameters
        return hsv_histogram(image, (chosen.hues, chosen.saturations, chosen.values))

    def embed(self, model: Arrays, descriptors: Table) -> Floats:
        shares = descriptors.matrix("vector")
        return np.sqrt(shares) if self.parameters.square_root else shares
