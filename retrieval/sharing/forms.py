from django import forms

from retrieval.collections.models import Membership
from retrieval.sharing.models import LONGEST_NOTE


class LinkForm(forms.Form):
    note = forms.CharField(label="Who is it for?", max_length=LONGEST_NOTE, required=False)
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[
            ("", "Never"),
            (1, "In a day"),
            (7, "In a week"),
            (30, "In 30 days"),
            (365, "In a year"),
        ],
        coerce=int,
        empty_value=None,
        required=False,
    )


class GrantForm(forms.Form):
    username = forms.CharField()
    role = forms.ChoiceField(choices=Membership.Role)
