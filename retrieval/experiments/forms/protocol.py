"""The choice of queries and gallery, derived from the engine's `Protocol`."""

from django import forms
from django.http import QueryDict

from engine.evaluation.protocols import Protocol
from engine.methods.registry import validated
from engine.text import spelled
from retrieval.collections.models import Version
from retrieval.experiments.forms.fields import chips, cleaned, options_of, wording

MOST_CHIPS = 40


class ProtocolForm(forms.Form):
    prefix = "protocol"

    def __init__(self, version: Version, data: QueryDict) -> None:
        super().__init__(data)
        for name, field in Protocol.model_fields.items():
            worded = wording(name, field)
            if options := options_of(field):
                titles = [(option, option.capitalize()) for option in options]
                self.fields[name] = forms.ChoiceField(choices=titles, **worded)
            elif name == "classes":
                few = version.class_count <= MOST_CHIPS
                self.fields[name] = forms.MultipleChoiceField(
                    choices=[(label, label) for label, _ in version.classes],
                    widget=chips() if few else forms.SelectMultiple({"size": 10}),
                    **worded,
                )
            else:
                hint = "all" if field.default is None else field.default
                widget = forms.TextInput({"placeholder": hint})
                self.fields[name] = forms.CharField(widget=widget, **worded)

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
