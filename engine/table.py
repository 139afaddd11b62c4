"""The descriptors of many images, held column by column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.arrays import Arrays, Integers, offsets_of


@dataclass(frozen=True, eq=False)
class Table:
    """One row of named arrays for each image.

    An array's first axis may differ from image to image, as a mixture's components do. Image `i`
    owns `columns[name][offsets[name][i]:offsets[name][i + 1]]`.
    """

    columns: Arrays
    offsets: dict[str, Integers]

    @classmethod
    def from_rows(cls, rows: Sequence[Arrays]) -> Self:
        return cls(
            {name: np.concatenate([row[name] for row in rows]) for name in rows[0]},
            {name: offsets_of([len(row[name]) for row in rows]) for name in rows[0]},
        )

    @classmethod
    def from_matrices(cls, **matrices: NDArray[Any]) -> Self:
        """A table whose images all have the same shape: the inverse of `matrix`."""
        return cls(
            {name: matrix.reshape(-1, *matrix.shape[2:]) for name, matrix in matrices.items()},
            {name: np.arange(len(m) + 1) * m.shape[1] for name, m in matrices.items()},
        )

    @classmethod
    def concatenate(cls, tables: Sequence["Table"]) -> Self:
        names = tables[0].columns
        return cls(
            {name: np.concatenate([table.columns[name] for table in tables]) for name in names},
            {
                name: offsets_of(np.concatenate([table.lengths(name) for table in tables]))
                for name in names
            },
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The inverse of `to_arrays`. Other arrays stored beside the table are passed over."""
        names = [name for name in arrays if f"{name}.offsets" in arrays]
        return cls(
            {name: arrays[name] for name in names},
            {name: arrays[f"{name}.offsets"] for name in names},
        )

    def to_arrays(self) -> Arrays:
        return self.columns | {f"{name}.offsets": self.offsets[name] for name in self.columns}

    def __len__(self) -> int:
        return len(next(iter(self.offsets.values()))) - 1

    def __getitem__(self, image: int) -> Arrays:
        return {
            name: self.columns[name][offsets[image] : offsets[image + 1]]
            for name, offsets in self.offsets.items()
        }

    def __iter__(self) -> Iterator[Arrays]:
        return (self[image] for image in range(len(self)))

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def lengths(self, name: str) -> Integers:
        return np.diff(self.offsets[name])

    def matrix(self, name: str) -> NDArray[Any]:
        """A column with images along the first axis, where every image has the same length."""
        column = self.columns[name]
        return column.reshape(len(self), -1, *column.shape[1:])

    def take(self, images: ArrayLike) -> Self:
        chosen = np.asarray(images, dtype=np.int64)
        columns, offsets = {}, {}
        for name, column in self.columns.items():
            starts, stops = self.offsets[name][chosen], self.offsets[name][chosen + 1]
            rows = [column[start:stop] for start, stop in zip(starts, stops, strict=True)]
            columns[name] = np.concatenate([column[:0], *rows])
            offsets[name] = offsets_of(stops - starts)
        return type(self)(columns, offsets)
