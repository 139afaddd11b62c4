"""From images to an index: descriptors, a trained model, and indexed shards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from engine.arrays import Arrays, Floats, Pixels
from engine.errors import InputError
from engine.images.decode import DECODER_VERSION, UnreadableImage, decode
from engine.methods.base import Method, Preset, Searcher
from engine.methods.registry import find_preset
from engine.parameters import Stage, digest
from engine.pipeline.spec import MethodRun
from engine.pipeline.steps import Product, Step
from engine.pipeline.workspace import Workspace
from engine.store import LostArrays
from engine.table import Table

T = TypeVar("T")


class BadImage(InputError):
    """An image that cannot be described. The work can go on without it."""

    def __init__(self, sha256: str, reason: str) -> None:
        super().__init__(reason)
        self.sha256 = sha256
        self.reason = reason


def chunked(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def chunk_size(count: int, chunks: int, least: int, most: int) -> int:
    """Depends on the data alone, never on the number of workers, so that results cannot either."""
    return min(max(-(-count // chunks), least), most)


@dataclass(frozen=True)
class Recipe:
    """A method, with the preset that says roughly what it costs."""

    method: Method[Any]
    preset: Preset

    @classmethod
    def of(cls, run: MethodRun) -> Self:
        return cls(run.method(), find_preset(run.preset)[1])

    def key(self, stage: Stage) -> str:
        return digest(self.method.identity(), DECODER_VERSION, self.method.parameters.up_to(stage))


class Described(Product):
    """Descriptors of some images. The folder is a cache, shared with other sets of images."""

    title = "Describing images"

    def __init__(self, workspace: Workspace, recipe: Recipe, images: Sequence[str]) -> None:
        super().__init__(workspace.store, f"descriptors/{recipe.key(Stage.DESCRIBE)}")
        self.read_image = workspace.read_image
        self.recipe = recipe
        self.images = sorted(set(images))
        self._catalogue: tuple[list[str], dict[str, tuple[str, int]]] = [], {}

    def steps(self) -> list[Step]:
        return self._steps_for(self.images)

    def missing(self) -> list[Step]:
        places = self._places()
        return self._steps_for([image for image in self.images if image not in places])

    def files(self) -> list[str]:
        places = self._places()
        return sorted({places[image][0] for image in self.images if image in places})

    def make(self, step: Step) -> Arrays:
        method = self.recipe.method
        rows = []
        for batch in chunked(step.images, method.batch_size):
            rows += method.describe([self._decode(image) for image in batch])
        return Table.from_rows(rows).to_arrays() | {"sha256": np.array(step.images, dtype="S64")}

    def gather(self, images: Sequence[str]) -> Table:
        """The descriptors of these images, in this order."""
        wanted = self._by_shard(images)
        parts = [
            Table.from_arrays(self.store.load(shard)).take(list(rows.values()))
            for shard, rows in wanted.items()
        ]
        order = np.argsort([turn for rows in wanted.values() for turn in rows])
        return Table.concatenate(parts).take(order)

    def seconds_spent(self) -> float:
        """These images' share of each shard's time, whichever experiment spent it."""
        total = 0.0
        for shard, rows in self._by_shard(self.images).items():
            arrays = self.store.load(shard)
            total += float(arrays["seconds"]) * len(rows) / len(arrays["sha256"])
        return total

    def facts(self) -> dict[str, float]:
        figures: dict[str, list[Floats]] = defaultdict(list)
        for shard, rows in self._by_shard(self.images).items():
            table = Table.from_arrays(self.store.load(shard))
            for title, values in self.recipe.method.facts(table).items():
                figures[title].append(values[list(rows.values())])
        return {title: float(np.concatenate(parts).mean()) for title, parts in figures.items()}

    def _steps_for(self, images: Sequence[str]) -> list[Step]:
        cost = self.recipe.preset.seconds_per_image
        # A step stays within a few seconds, so that cancelling and sharing workers are prompt.
        most = int(np.clip(3 / cost, 16, 256))
        return [
            self.step(digest(list(chunk)), len(chunk) * cost, chunk)
            for chunk in chunked(images, chunk_size(len(images), 40, 16, most))
        ]

    def _decode(self, image: str) -> Pixels:
        try:
            return decode(self.read_image(image), self.recipe.method.parameters.longest_side)
        except UnreadableImage as error:
            raise BadImage(image, str(error)) from error

    def _by_shard(self, images: Sequence[str]) -> dict[str, dict[int, int]]:
        """For each shard that is needed, the row there of each index into `images`."""
        places = self._places()
        wanted: dict[str, dict[int, int]] = defaultdict(dict)
        for turn, image in enumerate(images):
            if image not in places:
                raise LostArrays(self.folder)
            shard, row = places[image]
            wanted[shard][turn] = row
        return wanted

    def _places(self) -> dict[str, tuple[str, int]]:
        """The shard and row of every image in the cache."""
        shards = self.store.names(self.folder)
        known_shards, places = self._catalogue
        if shards == known_shards:
            return places
        places = {}
        readable = []
        for shard in shards:
            try:
                images = self.store.load(shard)["sha256"].astype(str).tolist()
            except LostArrays:
                continue  # its images now count as missing
            places.update((image, (shard, row)) for row, image in enumerate(images))
            readable.append(shard)
        self._catalogue = readable, places
        return places


class Trained(Product):
    """What a method learns from a gallery. If it learns nothing, there is nothing to make."""

    title = "Training"

    def __init__(
        self, described: Described, gallery: Sequence[str], recipe: Recipe | None = None
    ) -> None:
        """`recipe` may differ from that of `described` in the later stages' parameters."""
        self.described = described
        self.recipe = recipe or described.recipe
        self.method = self.recipe.method
        # Hashes are in no meaningful order, so the first of them are a fair sample.
        sample = sorted(set(gallery))[: self.method.training_images]
        self.images = sample if self.method.learns else []
        key = digest(self.recipe.key(Stage.TRAIN), self.images)
        super().__init__(described.store, f"models/{key}", [described])

    def steps(self) -> list[Step]:
        return [self.step("model", 0.001 * len(self.images))] if self.method.learns else []

    def make(self, step: Step) -> Arrays:
        return self.method.train(self.described.gather(self.images))

    def model(self) -> Arrays:
        return self.load("model") if self.method.learns else {}


class Indexed(Product):
    """Images in the form that ranking reads, a shard for each block. Add blocks to extend it."""

    title = "Indexing"

    def __init__(self, trained: Trained, blocks: Sequence[Sequence[str]]) -> None:
        self.trained = trained
        self.described = trained.described
        self.recipe = trained.recipe
        self.method = trained.method
        self.blocks = blocks
        self.parts = [digest(list(block)) for block in blocks]
        folder = f"indexes/{digest(self.recipe.key(Stage.INDEX), trained.folder)}"
        super().__init__(trained.store, folder, [self.described, trained])

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def steps(self) -> list[Step]:
        return [
            self.step(part, 0.05 * self.recipe.preset.seconds_per_image * len(block))
            for part, block in zip(self.parts, self.blocks, strict=True)
        ]

    def makes(self, step: Step) -> bool:
        return super().makes(step) and step.part in self.parts

    def make(self, step: Step) -> Arrays:
        descriptors = self.described.gather(self.blocks[self.parts.index(step.part)])
        return self.method.index(self.trained.model(), descriptors).to_arrays()

    def shard(self, block: int) -> Table:
        return Table.from_arrays(self.load(self.parts[block]))

    def shards(self) -> list[Table]:
        return [self.shard(block) for block in range(len(self.blocks))]

    @cached_property
    def searcher(self) -> Searcher:
        return self.method.searcher(self.trained.model(), self.shards())

    def nbytes(self) -> int:
        model = sum(array.nbytes for array in self.trained.model().values())
        return model + sum(self.shard(block).nbytes for block in range(len(self.blocks)))
