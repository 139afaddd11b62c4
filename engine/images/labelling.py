"""A rule for finding classes, and what comes of applying one."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

from engine.images.encodings import ENCODINGS, usual_name


class LabelRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["auto", "folders", "number", "prefix", "file", "none"] = Field(
        "auto", description="Where classes come from."
    )
    level: int = Field(1, ge=1, description="Which folder is the class, counted below wrappers.")
    class_size: int = Field(100, ge=1, description="What a file's number is divided by.")
    label_column: str = Field("", description="The label file's class column, if not the usual.")
    split_column: str = Field("", description="The label file's split column, if not the usual.")
    file_encoding: str = Field("", description="The label file's encoding, if guessed wrongly.")
    name_encoding: str = Field("", description="That of file names, if guessed wrongly.")

    @field_validator("file_encoding", "name_encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        with suppress(LookupError):
            encoding = usual_name(encoding)
        if encoding and encoding not in ENCODINGS:
            raise ValueError(f"choose one of {', '.join(ENCODINGS)}")
        return encoding


def confusable_classes(classes: Iterable[str]) -> list[str]:
    """Such as `“Cat” and “cat”`. They stay apart, as typed, but are more often a slip."""
    spellings = defaultdict(list)
    for name in classes:
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(f"“{name}”")
    return [" and ".join(sorted(names)) for names in spellings.values() if len(names) > 1]


class LabelFile(NamedTuple):
    name: str
    data: bytes


class Labels(NamedTuple):
    """What is known of one image."""

    label: str
    split: str
    extra: dict[str, str]  # the label file's further columns


class RowProblem(NamedTuple):
    row: int
    name: str
    reason: str


@dataclass(frozen=True)
class Labelling:
    rule: LabelRule  # never of kind "auto"
    labels: list[Labels]  # one for each path
    origin: str  # where the classes came from, to follow "Classes come from"
    problems: list[RowProblem] = field(default_factory=list)
    label_files: tuple[str, ...] = ()
    has_class_header: bool = False  # whether the label file itself calls its column a class

    @property
    def class_counts(self) -> Counter[str]:
        return Counter(labels.label for labels in self.labels)

    @property
    def class_count(self) -> int:
        return len(self.class_counts.keys() - {""})
