"""A preset's form, derived from its parameter model, which also checks what is typed."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from engine.errors import InputError
from engine.methods.base import ImageParameters
from engine.methods.registry import find_preset
from engine.pipeline.spec import MethodRun, sweep
from engine.text import spelled
from retrieval.experiments.forms.fields import chips, cleaned, options_of, wording

_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")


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
                    **wording(name, field),
                )
            else:
                self.fields[name] = forms.CharField(**wording(name, field))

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


def _own_first(name: str) -> int:
    return (name in ImageParameters.model_fields) + name.startswith("rerank")


def _typed(value: Any) -> str:
    return json.dumps(value) if isinstance(value, list | dict | None) else spelled(value)
