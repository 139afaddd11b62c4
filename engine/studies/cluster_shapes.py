"""The experiments of Al-Jubouri and Du, as one study."""

from engine.images.dataset import Dataset
from engine.pipeline.spec import ExperimentSpec, MethodRun, RunSpec, sweep
from engine.studies import published
from engine.studies.study import Study

OTHER_KS = [k for k in range(5, 61, 5) if k != 55]  # Figure 7


def _design(dataset: Dataset) -> dict[str, ExperimentSpec]:
    runs: list[RunSpec] = [
        *map(MethodRun.of, published.RUNS),
        *sweep("centroids-55", {"clusters": OTHER_KS}),
        *map(MethodRun.of, ["color-histogram", "random"]),
    ]
    return {"Cluster shapes, reproduced": ExperimentSpec(runs=runs)}


STUDY = Study(
    name="cluster-shapes",
    title="Reproduce the paper",
    summary=(
        "Every table and figure of Al-Jubouri and Du: centroids against shapes, with K adaptive "
        "and fixed, and precision against K."
    ),
    design=_design,
)
