"""Typed parameters, from which forms, API schemas, `--set` and cache keys all derive."""

import hashlib
import json
from enum import IntEnum
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

from engine.arrays import Arrays


class Stage(IntEnum):
    """The first step that a parameter affects. Work from before that step is shared.

    Mark a field as `Annotated[int, Stage.RANK]`. An unmarked field affects every step.
    """

    DESCRIBE = 1
    TRAIN = 2
    INDEX = 3
    RANK = 4
    RERANK = 5


class Parameters(BaseModel):
    """Give each field a default, bounds, a title and a description in plain words."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )

    def up_to(self, stage: Stage) -> dict[str, Any]:
        """The values that affect the result of a stage."""
        fields = type(self).model_fields
        names = {name for name, field in fields.items() if stage_of(field) <= stage}
        return self.model_dump(mode="json", include=names)


def stage_of(field: FieldInfo) -> Stage:
    return next((mark for mark in field.metadata if isinstance(mark, Stage)), Stage.DESCRIBE)


def digest(*values: Any) -> str:
    """A cache key for JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def digest_of_arrays(arrays: Arrays) -> str:
    return digest(
        {
            name: [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
            for name, array in arrays.items()
        }
    )
