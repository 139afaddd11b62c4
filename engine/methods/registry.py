"""Finds methods, in this package and in others, and builds them from presets."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

import engine.methods
from engine.errors import InputError
from engine.methods.base import Method, Preset

ENTRY_POINT_GROUP = "cbir.methods"
DEFAULT_PRESET = "shapes-plus"

Model = TypeVar("Model", bound=BaseModel)


def _method_types() -> Iterator[type[Method[Any]]]:
    for found in pkgutil.iter_modules(engine.methods.__path__, "engine.methods."):
        for member in vars(importlib.import_module(found.name)).values():
            defined_here = isinstance(member, type) and member.__module__ == found.name
            if defined_here and "presets" in vars(member):
                yield member
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        yield entry_point.load()


@cache
def presets() -> dict[str, tuple[type[Method[Any]], Preset]]:
    found: dict[str, tuple[type[Method[Any]], Preset]] = {}
    for method_type in _method_types():
        for preset in method_type.presets:
            if preset.name in found:
                raise InputError(
                    f"Two methods offer a preset named {preset.name!r}. "
                    f"Rename the one in {method_type.__module__}."
                )
            found[preset.name] = method_type, preset
    return found


def find_preset(name: str) -> tuple[type[Method[Any]], Preset]:
    if name not in presets():
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(presets())}.")
    return presets()[name]


def create(name: str, settings: Mapping[str, Any] | None = None) -> Method[Any]:
    """The preset's method, with some of its parameters changed."""
    method_type, preset = find_preset(name)
    values = {**preset.settings, **(settings or {})}
    return method_type(validated(method_type.parameter_model, values, owner=name))


def validated(model: type[Model], values: Mapping[str, Any], owner: str) -> Model:
    if unknown := [key for key in values if key not in model.model_fields]:
        raise InputError(
            f"{owner} has no parameter {unknown[0]!r}. It has {', '.join(model.model_fields)}."
        )
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        setting = f"{fault['loc'][0]} = {fault['input']!r}" if fault["loc"] else "these settings"
        raise InputError(f"{owner} cannot take {setting}. {fault['msg']}.") from error
