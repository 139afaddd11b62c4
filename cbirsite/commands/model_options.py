"""Command-line options derived from a pydantic model."""

from argparse import Namespace
from typing import Any

from pydantic import BaseModel

from engine.methods.registry import Model, validated


def add_options(group: Any, model: type[BaseModel], **renamed: str) -> None:
    """An option for each field. Values stay text, for the model to check."""
    schema = model.model_json_schema()["properties"]
    for name, field in model.model_fields.items():
        choices = ", ".join(schema[name].get("enum", []))
        repeats = schema[name].get("type") == "array"
        remarks = [
            field.description,
            f"One of {choices}." if choices else "",
            "Give it once for each." if repeats else "",
            "" if field.default in (None, "", ()) else f"(default: {field.default})",
        ]
        group.add_argument(
            f"--{renamed.get(name, name)}".replace("_", "-"),
            dest=f"{model.__name__}.{name}",
            action="append" if repeats else "store",
            metavar="NAME" if repeats or isinstance(field.default, str) else "N",
            help=" ".join(filter(None, remarks)),
        )


def read_options(options: Namespace, model: type[Model], owner: str) -> Model:
    values = {name: getattr(options, f"{model.__name__}.{name}") for name in model.model_fields}
    return validated(model, {k: v for k, v in values.items() if v is not None}, owner)
