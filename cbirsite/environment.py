"""The `CBIR_…` variables, and the folder that holds the site's state."""

from pathlib import Path

import environ
from platformdirs import user_data_path

env = environ.Env()
env.prefix = "CBIR_"


def data_folder() -> Path:
    chosen = env.str("DATA_DIR", "") or user_data_path("cbir-workbench", appauthor=False)
    return Path(chosen).expanduser().resolve()


def secret_file() -> Path:
    return data_folder() / "secret-key"
