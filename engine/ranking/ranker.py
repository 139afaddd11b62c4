"""All that evaluation sees of a method."""

from typing import Protocol

from engine.arrays import Floats, Integers


class Ranker(Protocol):
    def distances(self, queries: Integers) -> Floats:
        """A row for each query, given by position, and a column for each gallery image.

        Smaller is nearer. Infinity means "not retrieved", and NaN never occurs.
        """
