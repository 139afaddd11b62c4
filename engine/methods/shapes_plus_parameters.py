"""The parameters of `shapes-plus`. One set serves every collection."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from engine.features.cells import Aspect
from engine.methods.vectors import VectorParameters
from engine.parameters import Stage


class ShapesPlusParameters(VectorParameters):
    cells: int = Field(
        1536,
        ge=64,
        le=6144,
        title="Cells",
        description="Every image is resized to about this many cells of 8×8 pixels.",
    )
    colour: Annotated[float, Stage.TRAIN] = Field(
        1,
        ge=0,
        le=10,
        title="Weight of colour",
        description="How much each cell's colours count. Zero leaves them out.",
    )
    texture: Annotated[float, Stage.TRAIN] = Field(
        1,
        ge=0,
        le=10,
        title="Weight of texture",
        description="How much each cell's edges, contrast and grain count. Zero leaves them out.",
    )
    outline: Annotated[float, Stage.TRAIN] = Field(
        0.75,
        ge=0,
        le=10,
        title="Weight of outline",
        description="How much the run of edges across 3×3 cells counts. Zero leaves it out.",
    )
    clusters: Annotated[int, Stage.TRAIN] = Field(
        64,
        ge=1,
        le=256,
        title="Clusters",
        description="Clusters that the collection shares, for each of colour, texture and outline.",
    )
    shapes: Annotated[bool, Stage.TRAIN] = Field(
        True,
        title="Compare shapes",
        description="Compare how the clusters spread, as well as where their centres lie.",
    )
    position: Annotated[float, Stage.TRAIN] = Field(
        3,
        ge=0,
        le=100,
        title="Weight of position",
        description="How much a cell's place counts in choosing its cluster. Zero ignores layout.",
    )
    power: Annotated[float, Stage.TRAIN] = Field(
        0.35,
        ge=0.1,
        le=1,
        title="Power",
        description="Below 1, a large even region such as sky cannot swamp the rest.",
    )
    dimensions: Annotated[int, Stage.TRAIN] = Field(
        256, ge=2, le=1024, title="Dimensions", description="The numbers kept for each image."
    )
    whitening_rounds: Annotated[int, Stage.TRAIN] = Field(
        2,
        ge=0,
        le=10,
        title="Rounds of whitening",
        description="Learn, without labels, to overlook what differs between neighbouring images.",
    )
    seed: Annotated[int, Stage.TRAIN] = Field(
        0,
        ge=0,
        lt=2**32,
        title="Seed",
        description="Chooses the cells that clusters are fitted to.",
    )

    @property
    def aspects(self) -> dict[Aspect, float]:
        """The aspects in use, with their weights."""
        weights: dict[Aspect, float] = {
            "colour": self.colour,
            "texture": self.texture,
            "outline": self.outline,
        }
        return {aspect: weight for aspect, weight in weights.items() if weight}

    @model_validator(mode="after")
    def _needs_an_aspect(self) -> Self:
        if not self.aspects:
            raise ValueError("colour, texture and outline cannot all be zero")
        return self
