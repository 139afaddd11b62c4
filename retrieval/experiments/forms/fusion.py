from collections.abc import Sequence

from django import forms
from django.http import QueryDict

from engine.parameters import digest
from engine.pipeline.spec import FusedRun, RunSpec
from engine.ranking.fusion import RULE_TITLES
from retrieval.experiments.comparing import fusion
from retrieval.experiments.forms.fields import chips


class FusionForm(forms.Form):
    """It is drawn again whenever the runs change. Ticks on runs that are gone are dropped."""

    fuse = forms.MultipleChoiceField(label="Runs to fuse", required=False, widget=chips())
    rule = forms.MultipleChoiceField(
        help_text="Reciprocal rank uses only the order of each ranking. Score sum uses distances.",
        choices=list(RULE_TITLES.items()),
        required=False,
        widget=chips(),
    )
    offered = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, names: list[str], data: QueryDict) -> None:
        self.ticked = data.getlist("fuse")
        self.rules = data.getlist("rule") or ["reciprocal-rank"]
        self.is_outdated = data.get("offered") != digest(names)
        initial = {"fuse": self.ticked, "rule": self.rules, "offered": digest(names)}
        super().__init__(initial=initial)
        self.fields["fuse"].widget.choices = [(name, name) for name in names]

    def fusions(self, runs: Sequence[RunSpec]) -> list[FusedRun]:
        parts = [run for run in runs if run.name in self.ticked]
        return [fusion(parts, rule) for rule in self.rules] if parts else []
