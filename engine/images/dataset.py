"""A frozen list of images and their labels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

ReadImage: TypeAlias = Callable[[str], bytes]  # a file's bytes by its SHA-256; safe across threads


@dataclass(frozen=True, slots=True)
class Item:
    path: str
    sha256: str
    pixel_hash: str  # equal for copies with the same pixels, whatever their format or metadata
    label: str = ""  # empty when unlabelled
    split: str = ""


class Dataset:
    """Items in order of content hash. An item's index here is its *position*.

    File names and upload order encode the class, so nothing may depend on them. A stable sort of
    positions breaks ties by content hash.
    """

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = sorted(items, key=lambda it: (it.sha256, it.label, it.split, it.path))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, position: int) -> Item:
        return self.items[position]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def hashes(self, positions: Iterable[int]) -> list[str]:
        return [self.items[position].sha256 for position in positions]
