"""How finished runs are read. Changing these recomputes no ranking."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, model_validator

from engine.errors import InputError
from engine.evaluation.metrics import METRICS, MetricName
from engine.evaluation.significance import TestName
from engine.parameters import Parameters


class ReportOptions(Parameters):
    metric: MetricName = Field(
        "P@k", title="Metric", description="The metric that is tested. P@20 means P@k with k = 20."
    )
    k: int | None = Field(
        None,
        ge=1,
        le=100_000,
        title="k",
        description="How many results the metrics at k look at: 10, or 1 in known-item search.",
    )
    test: TestName = Field("paired-t", title="Test", description="The test of significance.")
    correction: Literal["holm", "none"] = Field(
        "holm", title="Correction", description="Holm's allows for making many comparisons."
    )
    alpha: float = Field(
        0.05, gt=0, le=0.5, title="Level", description="A smaller p than this is significant."
    )
    baseline: str = Field(
        "",
        title="Baseline",
        description="The run that the others are tested against. Without one, all pairs are.",
    )

    def check_baseline(self, runs: Sequence[str]) -> None:
        if self.baseline and self.baseline not in runs:
            raise InputError(
                f"There is no run {self.baseline!r} to be the baseline. "
                f"Choose from {', '.join(runs)}."
            )

    @model_validator(mode="before")
    @classmethod
    def _accept_labels(cls, values: Any) -> Any:
        """Take a metric as tables print it, in any case: `p@20` is P@k with k = 20."""
        if not isinstance(values, dict) or not isinstance(name := values.get("metric"), str):
            return values
        if at_k := re.fullmatch(r"(.+@)(\d+)", name):
            name, values = f"{at_k[1]}k", values | {"k": at_k[2]}
        spellings = {known.casefold(): known for known in METRICS}
        return values | {"metric": spellings.get(name.casefold(), name)}
