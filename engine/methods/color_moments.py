"""Stricker and Orengo's colour moments."""

from pydantic import Field

from engine.arrays import Floats, Pixels
from engine.features.color_statistics import hsv_moments
from engine.methods.base import Preset
from engine.methods.vectors import VectorMethod, VectorParameters


class ColorMomentsParameters(VectorParameters):
    grid: int = Field(
        1,
        ge=1,
        le=8,
        title="Grid",
        description="Regions along each side. More than one records where colours lie.",
    )


class ColorMoments(VectorMethod[ColorMomentsParameters]):
    parameter_model = ColorMomentsParameters
    presets = (
        Preset(
            "color-moments",
            "Nine numbers: the mean, spread and skew of hue, saturation and value.",
            {"distance": "manhattan"},
            seconds_per_image=0.004,
        ),
    )

    def vector(self, image: Pixels) -> Floats:
        return hsv_moments(image, self.parameters.grid)
