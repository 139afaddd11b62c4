"""An index's shards, read as one gallery."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Integers, offsets_of
from engine.pipeline.products import Indexed
from engine.table import Table


class Shards:
    """Holds the files mapped. Raises `LostArrays` if one is gone."""

    def __init__(self, indexed: Indexed) -> None:
        self.indexed = indexed
        self.method = indexed.method
        self.model = indexed.trained.model()
        self.tables = indexed.shards()
        self._offsets = offsets_of([len(table) for table in self.tables])
        self._searcher = self.method.searcher(self.model, self.tables)

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def take(self, columns: Integers) -> Table:
        """The indexed images in these columns, in this order."""
        order = np.argsort(columns)
        return Table.concatenate(self._pieces(columns[order])).take(np.argsort(order))

    def distances(
        self, queries: Table, left_out: Sequence[Integers], among: Integers | None = None
    ) -> Floats:
        """To every column, or only to those of `among`, which must ascend."""
        if among is None or len(among) == len(self):
            return self._searcher.distances(queries, left_out)
        places = [np.flatnonzero(np.isin(among, columns)) for columns in left_out]
        return self.method.searcher(self.model, self._pieces(among)).distances(queries, places)

    def _pieces(self, columns: Integers) -> list[Table]:
        groups = np.split(columns, np.searchsorted(columns, self._offsets[1:-1]))
        return [
            table.take(group - start)
            for table, group, start in zip(self.tables, groups, self._offsets, strict=False)
            if len(group)
        ]
