"""The queries and gallery of one evaluation, and which images are relevant to which."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Integers, offsets_of
from engine.images.dataset import Dataset
from engine.images.paths import natural_order

UNLABELLED = "(unlabelled)"


class Groups:
    """Positions that share a key, and the gallery columns in each such group."""

    def __init__(
        self, keys: Sequence[str], gallery: Integers, order: Callable[[str], Any] = str
    ) -> None:
        self.keys = sorted(dict.fromkeys(keys), key=order)
        numbers = {key: number for number, key in enumerate(self.keys)}
        self.of = np.array([numbers[key] for key in keys], dtype=np.int64)
        self._columns = np.argsort(self.of[gallery], kind="stable")
        self._offsets = offsets_of(np.bincount(self.of[gallery], minlength=len(self.keys)))

    def columns(self, position: int) -> Integers:
        group = self.of[position]
        return self._columns[self._offsets[group] : self._offsets[group + 1]]

    def sizes(self, positions: Integers) -> Integers:
        """How many gallery images share each position's key."""
        return np.diff(self._offsets)[self.of[positions]]


@dataclass(frozen=True, eq=False)
class Trial:
    """`queries` and `gallery` are ascending positions in `dataset`, which holds no other images.

    A *column* is an index into `gallery`, as in a ranker's distances.
    """

    dataset: Dataset
    queries: Integers
    gallery: Integers
    known_item: bool = False  # only the query itself and its copies are relevant
    description: str = "leave-one-out"
    unanswerable: int = 0  # would-be queries left out because nothing is relevant to them
    withheld_copies: int = 0  # copies of held-out queries that were kept out of the gallery

    @cached_property
    def classes(self) -> Groups:
        return Groups([item.label for item in self.dataset], self.gallery, natural_order)

    @cached_property
    def copies(self) -> Groups:
        return Groups([item.pixel_hash for item in self.dataset], self.gallery)

    @cached_property
    def class_rows(self) -> dict[str, Integers]:
        """The classes that have queries, in name order, each with its indices into `queries`."""
        numbers = self.classes.of[self.queries]
        order = np.argsort(numbers, kind="stable")
        present, starts = np.unique(numbers[order], return_index=True)
        return {
            self.classes.keys[number] or UNLABELLED: rows
            for number, rows in zip(present, np.split(order, starts[1:]), strict=True)
        }

    @property
    def queries_in_gallery(self) -> bool:
        return bool(np.isin(self.queries, self.gallery).any())

    def label(self, position: int) -> str:
        return self.dataset[position].label or UNLABELLED

    def left_out(self, query: int) -> Integers:
        """The columns that a query's ranking omits: itself and its pixel-identical copies."""
        copies = self.copies.columns(query)
        return copies[:0] if self.known_item else copies

    def relevant(self, query: int) -> Integers:
        """The columns that count as hits, ascending."""
        if self.known_item:
            return self.copies.columns(query)
        columns = self.classes.columns(query)
        return columns[self.copies.of[self.gallery[columns]] != self.copies.of[query]]

    def is_hit(self, queries: Integers | int, found: Integers | int) -> np.ndarray:
        """Whether retrieved positions are relevant to their queries. The two broadcast."""
        groups = self.copies if self.known_item else self.classes
        return groups.of[found] == groups.of[queries]

    def ranking_lengths(self) -> Integers:
        """How many images each query ranks."""
        omitted = 0 if self.known_item else self.copies.sizes(self.queries)
        return np.full(len(self.queries), len(self.gallery)) - omitted
