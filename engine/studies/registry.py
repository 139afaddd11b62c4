"""The studies on offer."""

from engine.errors import InputError
from engine.studies import cluster_shapes, codebook
from engine.studies.study import Study

STUDIES = {study.name: study for study in [cluster_shapes.STUDY, codebook.STUDY]}


def find_study(name: str) -> Study:
    if name not in STUDIES:
        raise InputError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    return STUDIES[name]
