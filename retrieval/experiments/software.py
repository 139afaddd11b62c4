"""The versions of whatever can sway a result."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, entry_points, version

from engine.methods.registry import ENTRY_POINT_GROUP

PACKAGES = [
    "cbir-workbench",
    "numba",
    "numpy",
    "pillow",
    "pillow-heif",
    "scikit-image",
    "scikit-learn",
    "scipy",
    "torch",
    "transformers",
]


def software_versions() -> dict[str, str]:
    plug_ins = [point.dist.name for point in entry_points(group=ENTRY_POINT_GROUP) if point.dist]
    versions = {"python": platform.python_version()}
    for package in [*PACKAGES, *plug_ins]:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
