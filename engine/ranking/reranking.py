"""Re-ranking on the gallery's neighbour graph."""

from typing import Annotated, Literal

from pydantic import Field

from engine.parameters import Parameters, Stage


class RerankParameters(Parameters):
    rerank: Annotated[Literal["none", "diffusion", "expansion"], Stage.RERANK] = Field(
        "none",
        title="Re-ranking",
        description="Improve each ranking with the rest of the collection. Labels are not used.",
    )
