"""Shapes and colours for the pages' inline SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Arrays, Floats, Integers
from engine.features.cch import RADIUS
from engine.methods.explanation import ClusterMap, ClusterMatching

FIRST_HUE = 265  # blue, so that two clusters are never red and green
GOLDEN_ANGLE = 137.5  # each hue falls far from those before it
BAR_WIDTH = 100
CURVE_WIDTH, CURVE_HEIGHT = 300, 110


@dataclass(frozen=True)
class Patch:
    """All the blocks of one cluster."""

    number: int
    outline: str
    colour: str
    partner: int | None = None


def cluster_patches(matching: ClusterMatching) -> tuple[list[Patch], list[Patch]]:
    """The query's and the match's. Partners share a hue, and each keeps its own lightness."""
    query, match, partners = matching.query, matching.match, matching.partners.tolist()
    asked = [
        Patch(number, outline, _tint(query.lumas[number], partners[number]), partners[number])
        for number, outline in enumerate(_outlines(query))
    ]
    found = [
        Patch(number, outline, _tint(match.lumas[number], number if number in partners else None))
        for number, outline in enumerate(_outlines(match))
    ]
    return asked, found


def pairing_rows(
    matching: ClusterMatching, asked: Sequence[Patch], found: Sequence[Patch]
) -> list[dict[str, Any]]:
    """The query's clusters, those that add most to the distance first."""
    shares = matching.centre_shares + matching.shape_shares
    scale = BAR_WIDTH / (shares.max() or 1)
    return [
        {
            "query": asked[number],
            "match": found[matching.partners[number]],
            "size": 100 * matching.query.weights[number],
            "partner_size": 100 * matching.match.weights[matching.partners[number]],
            "centre": matching.centre_shares[number],
            "shape": matching.shape_shares[number],
            "share": shares[number],
            "centre_width": round(scale * matching.centre_shares[number], 1),
            "width": round(scale * shares[number], 1),
        }
        for number in np.argsort(-shares, kind="stable")
    ]


def mdl_curve(description_lengths: Floats) -> dict[str, Any] | None:
    if not len(description_lengths):
        return None
    counts, lengths = description_lengths.T
    across = CURVE_WIDTH * (counts - 1) / max(counts.max() - 1, 1)
    down = CURVE_HEIGHT * (lengths.max() - lengths) / (np.ptp(lengths) or 1)
    points = [
        {"count": int(count), "length": length, "x": round(x, 1), "y": round(y, 1)}
        for count, length, x, y in zip(counts, lengths, across, down, strict=True)
    ]
    return {"points": points, "least": points[lengths.argmin()], "most": points[lengths.argmax()]}


def cell_colours(colours: Integers, grid: int, cells: int) -> list[tuple[int, int, str]]:
    """The column, row and colour of every cell of an image's grid."""
    laid_out = colours[:, 1:].reshape(grid, grid, cells, cells, 3).swapaxes(1, 2)
    rows = laid_out.reshape(grid * cells, grid * cells, 3)
    return [(x, y, css_colour(rgb)) for y, row in enumerate(rows) for x, rgb in enumerate(row)]


def corner_marks(descriptor: Arrays, width: int, height: int) -> list[dict[str, float]]:
    """A ring for each corner, a third as wide as the disc that its CCH covers, in pixels."""
    centres = descriptor["places"].astype(float) * (width, height)
    radii = RADIUS / 3 * 2.0 ** descriptor["levels"]
    turns = np.degrees(descriptor["angles"].astype(float))
    marks = np.column_stack([centres, radii, turns]).round(1).tolist()
    return [dict(zip(("x", "y", "radius", "turn"), mark, strict=True)) for mark in marks]


def css_colour(rgb: Floats | Integers) -> str:
    return "#" + np.rint(rgb).astype(np.uint8).tobytes().hex()


def _tint(luma: float, hue: int | None) -> str:
    """Grey where there is no hue."""
    lightness = 0.42 + 0.46 * luma / 255
    chroma = 0 if hue is None else 0.13
    angle = (FIRST_HUE + (hue or 0) * GOLDEN_ANGLE) % 360
    return f"oklch({lightness:.2f} {chroma} {angle:.0f})"


def _outlines(clusters: ClusterMap) -> list[str]:
    """An SVG path for each cluster, in units of blocks: a rectangle for each run along a row."""
    labels = clusters.labels
    starts = np.flatnonzero(np.diff(labels, axis=1, prepend=-1))
    runs = np.column_stack(
        [
            labels.flat[starts],
            *np.divmod(starts, labels.shape[1]),
            np.diff(starts, append=labels.size),
        ]
    )
    outlines = [""] * len(clusters.weights)
    for cluster, y, x, length in runs.tolist():
        outlines[cluster] += f"M{x} {y}h{length}v1h-{length}z"
    return outlines
