"""What the forms that derive from the engine's models have in common."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from django import forms
from pydantic.fields import FieldInfo

from engine.errors import InputError
from engine.text import spelled


def options_of(field: FieldInfo) -> dict[str, Any]:
    """A parameter's values by their spelling, if there are only a few."""
    kind = field.annotation
    values: Sequence[Any] = ()
    if kind is bool:
        values = (False, True)
    elif get_origin(kind) is Literal:
        values = get_args(kind)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        values = [member.value for member in kind]
    return {spelled(value): value for value in values}


def chips() -> forms.Widget:
    return forms.CheckboxSelectMultiple({"class": "chips"})


def wording(name: str, field: FieldInfo) -> dict[str, Any]:
    title = field.title or name.replace("_", " ").capitalize()
    return {"label": title, "help_text": field.description or "", "required": False}


def cleaned(form: forms.Form) -> dict[str, Any]:
    """A form's values, or its first fault as an `InputError`."""
    for name, errors in form.errors.items():
        raise InputError(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data
