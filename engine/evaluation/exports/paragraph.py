"""The paragraph of a manuscript that states the data, the protocol and the parameters."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from engine.evaluation.bootstrap import RESAMPLES
from engine.evaluation.report import Report, RunResult
from engine.evaluation.wording import INTERVAL, caveats, name_the_test
from engine.ranking.reranking import RerankParameters
from engine.text import counted, one_line, spelled


def paragraph(report: Report, source: str, software: str) -> str:
    trial = report.trial
    classes = counted(sum(map(bool, trial.classes.keys)), "class", "classes")
    relevance = (
        "Only the query itself and its pixel-identical copies count as relevant."
        if trial.known_item
        else "An image is relevant if it has the query’s class; "
        "the query and its pixel-identical copies are never retrieved."
    )
    sentences = [
        f"We evaluated {counted(len(report.runs), 'run')} with {software} on "
        f"{counted(len(trial.dataset), 'image')} in {classes} from {source}.",
        f"The protocol was {trial.description}: {counted(len(trial.queries), 'query', 'queries')} "
        f"against a gallery of {counted(len(trial.gallery), 'image')}.",
        relevance,
        "Ties in distance were broken by content hash.",
        *caveats(report),
        f"We report {report.metric_label} as the mean over "
        f"queries, with a percentile bootstrap {INTERVAL} from {RESAMPLES:,} resamples.",
    ]
    if report.comparisons:
        sentences.append(
            f"Differences were tested at the {report.options.alpha:g} level by a two-sided "
            f"{name_the_test(report, len(report.comparisons))}."
        )
    methods = defaultdict(list)
    for run in report.runs:
        methods[run.method or run.name].append(run)
    sentences += [_parameters(method, runs) for method, runs in methods.items()]
    return one_line(" ".join(filter(None, sentences)))


def _parameters(method: str, runs: list[RunResult]) -> str:
    """What a method's runs have in common, then what sets each apart."""
    used = [_in_effect(run) for run in runs]
    common = {k: v for k, v in used[0].items() if all(values.get(k) == v for values in used)}
    own = [{k: v for k, v in values.items() if k not in common} for values in used]
    variants = [_settings(values) or "nothing more" for values in own] if any(own) else []
    clauses = [_settings(common), "in turn " + "; ".join(variants) if variants else ""]
    return f"{method} used {', and '.join(filter(None, clauses))}." if any(clauses) else ""


def _in_effect(run: RunResult) -> dict[str, Any]:
    idle = () if run.reranked else RerankParameters.model_fields
    return {name: value for name, value in run.parameters.items() if name not in idle}


def _settings(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {spelled(value)}" for name, value in parameters.items())
