from django import forms

from retrieval.experiments.editing import LONGEST_NOTES
from retrieval.experiments.models import LONGEST_NAME


class DescriptionForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME, required=False)
    notes = forms.CharField(
        max_length=LONGEST_NOTES,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="What you expected, or what you make of the result.",
    )
