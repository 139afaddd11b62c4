"""Re-ranking on the gallery's neighbour graph."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from engine.arrays import Floats, Integers
from engine.parameters import Parameters, Stage
from engine.ranking.diffusion import Diffusion
from engine.ranking.expansion import Expansion
from engine.ranking.neighbours import MOST_NEIGHBOURS, NeighbourGraph, nearest

_ROUNDING = 1e-3  # a distance this small, beside the middle neighbour's, is a copy's


class RerankParameters(Parameters):
    rerank: Annotated[Literal["none", "diffusion", "expansion"], Stage.RERANK] = Field(
        "none",
        title="Re-ranking",
        description="Improve each ranking with the rest of the collection. Labels are not used. "
        "Diffusion follows chains of similar images. Expansion lets the best matches search too.",
    )
    rerank_neighbours: Annotated[int, Stage.RERANK] = Field(
        36,
        ge=2,
        le=MOST_NEIGHBOURS,
        title="Diffusion neighbours",
        description="How many of its nearest others each image is linked to.",
    )
    rerank_reach: Annotated[float, Stage.RERANK] = Field(
        30,
        ge=0.1,
        le=1000,
        title="Diffusion reach",
        description="About how many links diffusion follows before it fades. "
        "Small collections get fewer.",
    )
    rerank_depth: Annotated[int, Stage.RERANK] = Field(
        2000,
        ge=MOST_NEIGHBOURS,
        le=1_000_000,
        title="Diffusion depth",
        description="Diffusion reorders this many of the best results. The rest follow as before.",
    )


class Reranker:
    """Prepared once, where `rerank` is not "none". It may then be called from several threads."""

    def __init__(self, graph: NeighbourGraph, parameters: RerankParameters) -> None:
        self._neighbours = parameters.rerank_neighbours
        # Lists that took in a whole small gallery would be measured against its oddest image.
        graph = graph.limited_to(max(len(graph) // 2, 2))
        self._rule: Callable[[Floats], Floats] = (
            Diffusion(
                graph.limited_to(self._neighbours), parameters.rerank_reach, parameters.rerank_depth
            )
            if parameters.rerank == "diffusion"
            else Expansion(graph)
        )

    def distances(self, distances: Floats, left_out: Sequence[Integers]) -> Floats:
        """New distances for a block of queries, stored or uploaded, from their first ones.

        A query's `left_out` columns take no part and come back infinite, as do any that were.
        """
        reranked = np.empty(distances.shape, np.float32)
        for row, columns in enumerate(left_out):
            first = distances[row].astype(np.float64)
            first[columns] = np.inf
            copies = self._copies(first)
            reranked[row] = self._rule(first)
            reranked[row, copies] = 0
        return reranked

    def _copies(self, distances: Floats) -> Integers:
        """The images at no distance from the query, which must stay first."""
        near = nearest(distances, self._neighbours)
        limit = _ROUNDING * np.median(distances[near]) if len(near) else 0
        negated_scores = (distances[near] < -limit).any()  # among which zero means nothing
        return near[:0] if negated_scores else near[distances[near] <= limit]
