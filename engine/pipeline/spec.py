"""What an experiment is asked to do, as JSON that can be stored."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from engine.errors import InputError
from engine.evaluation.protocols import Protocol
from engine.methods.base import Method
from engine.methods.registry import create
from engine.ranking.fusion import FusionRule
from engine.ranking.reranking import RerankParameters
from engine.text import spelled

MOST_RUNS = 200


class _Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MethodRun(_Spec):
    kind: Literal["method"] = "method"
    name: str
    preset: str
    settings: dict[str, Any] = {}

    @classmethod
    def of(cls, preset: str, settings: Mapping[str, Any] | None = None, name: str = "") -> Self:
        """A run that records every parameter, so that a change of defaults cannot alter it."""
        values = create(preset, settings).parameters.model_dump(mode="json")
        return cls(name=name or preset, preset=preset, settings=values)

    def method(self) -> Method[Any]:
        return create(self.preset, self.settings)


class UploadedRun(_Spec):
    kind: Literal["upload"] = "upload"
    name: str
    upload: str  # the stored file's name, as `store_upload` gives it
    reranking: RerankParameters = RerankParameters()


class FusedRun(_Spec):
    kind: Literal["fusion"] = "fusion"
    name: str
    parts: list["RunSpec"] = Field(min_length=2)
    rule: FusionRule = "reciprocal-rank"


RunSpec: TypeAlias = Annotated[MethodRun | UploadedRun | FusedRun, Field(discriminator="kind")]


class ExperimentSpec(_Spec):
    protocol: Protocol = Protocol()
    runs: list[RunSpec]

    def check(self) -> None:
        """Raise `InputError` unless the runs can be launched together."""
        if not self.runs:
            raise InputError("Choose at least one method.")
        _check_count(len(self.runs))
        name, uses = Counter(run.name for run in self.runs).most_common(1)[0]
        if uses > 1:
            raise InputError(f"Two runs are named {name!r}. Leave one out, or rename it.")


def leaves(runs: Sequence[RunSpec]) -> Iterator[MethodRun | UploadedRun]:
    """The runs, with each fusion replaced by its parts."""
    for run in runs:
        if isinstance(run, FusedRun):
            yield from leaves(run.parts)
        else:
            yield run


def distinctly_named(runs: Iterable[RunSpec]) -> list[RunSpec]:
    """The runs, with a number after any name that is taken."""
    named: dict[str, RunSpec] = {}
    for run in runs:
        names = (f"{run.name} ({n})" if n > 1 else run.name for n in itertools.count(1))
        name = next(name for name in names if name not in named)
        named[name] = run.model_copy(update={"name": name})
    return list(named.values())


def sweep(preset: str, choices: Mapping[str, Sequence[Any]] | None = None) -> list[MethodRun]:
    """A run for each combination of values, named for those that vary or leave the preset."""
    choices = choices or {}
    _check_count(math.prod(len(values) for values in choices.values()))
    defaults = MethodRun.of(preset).settings
    runs = {}
    for combination in itertools.product(*choices.values()):
        run = MethodRun.of(preset, dict(zip(choices, combination, strict=True)))
        telling = [
            f"{key}={spelled(run.settings[key])}"
            for key, values in choices.items()
            if len(values) > 1 or run.settings[key] != defaults[key]
        ]
        name = " ".join([preset, *telling])
        runs[name] = run.model_copy(update={"name": name})
    return list(runs.values())


def _check_count(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(
            f"That makes {runs:,} runs, and an experiment holds at most {MOST_RUNS}. "
            "List fewer values."
        )
