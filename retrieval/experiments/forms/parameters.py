"""Forms derived from the engine's parameter models, which also check what is typed in them."""

import json
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from django import forms
from django.http import QueryDict
from pydantic.fields import FieldInfo

from engine.errors import InputError
from engine.evaluation.protocols import Protocol
from engine.methods.base import ImageParameters
from engine.methods.registry import find_preset, validated
from engine.pipeline.spec import MethodRun, sweep
from engine.text import spelled
from retrieval.collections.models import Version

MOST_CHIPS = 40
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")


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


def _wording(name: str, field: FieldInfo) -> dict[str, Any]:
    title = field.title or name.replace("_", " ").capitalize()
    return {"label": title, "help_text": field.description or "", "required": False}


class ParameterForm(forms.Form):
    """A preset's parameters, each of which takes a list. An empty one keeps the preset's value."""

    def __init__(self, preset: str, data: QueryDict) -> None:
        super().__init__(data, prefix=preset)
        self.preset = preset
        self.parameters = find_preset(preset)[0].parameter_model.model_fields
        self.defaults = MethodRun.of(preset).settings
        for name in sorted(self.parameters, key=_own_first):
            field = self.parameters[name]
            if options := options_of(field):
                self.fields[name] = forms.MultipleChoiceField(
                    choices=[(option, option) for option in options],
                    widget=chips(),
                    **_wording(name, field),
                )
            else:
                self.fields[name] = forms.CharField(**_wording(name, field))

    @staticmethod
    def data_for(preset: str, choices: Mapping[str, Sequence[Any]]) -> QueryDict:
        """What the form would send with these values in it, and the preset's in the rest."""
        data = QueryDict(mutable=True)
        parameters = find_preset(preset)[0].parameter_model.model_fields
        for name, default in MethodRun.of(preset).settings.items():
            texts = [_typed(value) for value in choices.get(name, [default])]
            listed = texts if options_of(parameters[name]) else [", ".join(texts)]
            data.setlist(f"{preset}-{name}", listed)
        return data

    def runs(self) -> list[MethodRun]:
        choices = {
            name: self._values(name, value) for name, value in cleaned(self).items() if value
        }
        return sweep(self.preset, choices)

    def _values(self, name: str, given: str | list[str]) -> list[Any]:
        if isinstance(given, list):
            return [options_of(self.parameters[name])[option] for option in given]
        where, kind = f"{self.preset}, {self.fields[name].label}", self.parameters[name].annotation
        if isinstance(self.defaults[name], list | dict):
            try:
                return list(json.loads(f"[{given}]"))
            except ValueError as error:
                raise InputError(f"{where}: write each value as JSON.") from error
        if kind is str:
            return [part.strip() for part in given.split(",")]
        for word in (word.strip(",;") for word in given.split()):
            if _THOUSANDS.fullmatch(word) or (kind is not int and _DECIMAL_COMMA.fullmatch(word)):
                raise InputError(
                    f"{where}: “{word}” could be one number or several. Write one as 0.5 or 1000, "
                    "and put a space after each comma of a list."
                )
        words = re.findall(r"[^\s,;]+", given) or [given]
        return [None if word == "null" else word for word in words]


class ProtocolForm(forms.Form):
    prefix = "protocol"

    def __init__(self, version: Version, data: QueryDict) -> None:
        super().__init__(data)
        for name, field in Protocol.model_fields.items():
            wording = _wording(name, field)
            if options := options_of(field):
                titles = [(option, option.capitalize()) for option in options]
                self.fields[name] = forms.ChoiceField(choices=titles, **wording)
            elif name == "classes":
                few = version.class_count <= MOST_CHIPS
                self.fields[name] = forms.MultipleChoiceField(
                    choices=[(label, label) for label, _ in version.classes],
                    widget=chips() if few else forms.SelectMultiple({"size": 10}),
                    **wording,
                )
            else:
                hint = "all" if field.default is None else field.default
                widget = forms.TextInput({"placeholder": hint})
                self.fields[name] = forms.CharField(widget=widget, **wording)

    @classmethod
    def data_for(cls, protocol: Protocol) -> QueryDict:
        data = QueryDict(mutable=True)
        for name, value in protocol.model_dump(mode="json", exclude_defaults=True).items():
            values = value if isinstance(value, list) else [value]
            data.setlist(f"{cls.prefix}-{name}", [spelled(one) for one in values])
        return data

    def protocol(self) -> Protocol:
        given = {name: value for name, value in cleaned(self).items() if value}
        return validated(Protocol, given, owner="The protocol")


def cleaned(form: forms.Form) -> dict[str, Any]:
    """A form's values, or its first fault as an `InputError`."""
    for name, errors in form.errors.items():
        raise InputError(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data


def _own_first(name: str) -> int:
    return (name in ImageParameters.model_fields) + name.startswith("rerank")


def _typed(value: Any) -> str:
    return json.dumps(value) if isinstance(value, list | dict | None) else spelled(value)
