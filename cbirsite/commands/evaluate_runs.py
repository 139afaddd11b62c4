"""The options of `cbir evaluate` that say which runs to make."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, get_args

from engine.errors import InputError
from engine.images.dataset import Dataset
from engine.methods.registry import DEFAULT_PRESET, find_preset, presets, validated
from engine.pipeline.spec import FusedRun, RunSpec, UploadedRun, distinctly_named, sweep
from engine.pipeline.workspace import store_upload
from engine.ranking.fusion import FusionRule
from engine.ranking.reranking import RerankParameters
from engine.ranking.uploaded import read_run
from engine.ranking.vectors import VectorDistance
from engine.store import Store
from engine.studies import cluster_shapes


def add_arguments(group: Any) -> None:
    def repeatable(flag: str, metavar: str, explanation: str, **more: Any) -> None:
        group.add_argument(
            flag, action="append", default=[], metavar=metavar, help=explanation, **more
        )

    repeatable("--method", "NAME", f"one of {', '.join(presets())} (default: {DEFAULT_PRESET})")
    repeatable(
        "--set",
        "KEY=VALUE",
        "change a parameter of every method that has it, or of one with METHOD.KEY=VALUE; "
        "KEY=A,B,C makes a run for each value",
    )
    repeatable(
        "--run", "FILE", "your own embeddings, distance matrix or TREC run", type=Path, dest="files"
    )
    group.add_argument(
        "--run-distance",
        choices=get_args(VectorDistance),
        default="cosine",
        help="how your own embeddings are compared (default: %(default)s)",
    )
    repeatable("--fuse", "NAME,NAME", "add a run that fuses those named")
    group.add_argument(
        "--fusion",
        choices=get_args(FusionRule),
        default="reciprocal-rank",
        help="how runs are fused (default: %(default)s)",
    )
    group.add_argument(
        "--paper", action="store_true", help="add the runs and tables of the cluster-shapes paper"
    )


def method_runs(options: Namespace) -> list[RunSpec]:
    """These need no images, so a slip in them is told before any is read."""
    chosen = options.method or ([] if options.files or options.paper else [DEFAULT_PRESET])
    fields = {preset: find_preset(preset)[0].parameter_model.model_fields for preset in chosen}
    known = {
        key for preset in chosen for name in fields[preset] for key in (name, f"{preset}.{name}")
    }
    known.update(RerankParameters.model_fields if options.files else ())
    settings = _settings(options)
    if unknown := [key for key in settings if key not in known]:
        offered = ", ".join(sorted(key for key in known if "." not in key))
        advice = f"They have {offered}." if offered else "Name a method with --method."
        raise InputError(f"No chosen method has a parameter {unknown[0]!r}. {advice}")

    runs: list[RunSpec] = []
    for preset in chosen:
        general = {key: values for key, values in settings.items() if key in fields[preset]}
        own = {n: settings[f"{preset}.{n}"] for n in fields[preset] if f"{preset}.{n}" in settings}
        runs += sweep(preset, general | own)
    return runs


def all_runs(
    options: Namespace, methods: Sequence[RunSpec], dataset: Dataset, store: Store
) -> list[RunSpec]:
    runs: list[RunSpec] = []
    if options.paper:
        [study] = cluster_shapes.STUDY.design(dataset).values()
        runs += [run for run in study.runs if run not in methods]
    runs += methods
    for path in options.files:
        runs += _uploaded(path, options, dataset, store)
    runs = distinctly_named(runs)
    return runs + [_fused(names, options.fusion, runs) for names in options.fuse]


def _settings(options: Namespace) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for setting in options.set:
        key, equals, values = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as seed=1 or seed=1,2,3: not {key!r}.")
        settings.setdefault(key.strip(), []).extend(value.strip() for value in values.split(","))
    return settings


def _uploaded(path: Path, options: Namespace, dataset: Dataset, store: Store) -> list[UploadedRun]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    upload = store_upload(store, read_run(path.name, data, dataset, options.run_distance))
    choices = {k: v for k, v in _settings(options).items() if k in RerankParameters.model_fields}
    return [
        UploadedRun(
            name=" ".join([path.stem, *(f"{key}={value}" for key, value in settings.items())]),
            upload=upload,
            reranking=validated(RerankParameters, settings, owner=path.name),
        )
        for values in product(*choices.values())
        for settings in [dict(zip(choices, values, strict=True))]
    ]


def _fused(listed: str, rule: FusionRule, runs: Sequence[RunSpec]) -> FusedRun:
    by_name = {run.name: run for run in runs}
    names = [name.strip() for name in listed.split(",")]
    if len(names) < 2 or not by_name.keys() >= set(names):
        raise InputError(
            f"--fuse takes two or more runs with commas between, not {listed!r}. "
            f"The runs are {', '.join(by_name)}."
        )
    return FusedRun(name=" + ".join(names), parts=[by_name[name] for name in names], rule=rule)
