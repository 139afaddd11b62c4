"""Save a small site as this release writes it: `python -m tests.deployment.make_saved_site`.

Run it once for each release that changes a stored format. Every later release must open them all.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.site import Site
from tests.support.faults import PRESETS, write_images


def save(target):
    with TemporaryDirectory() as folder, Site(Path(folder), CBIR_WARM_UP="false") as site:
        launcher = site.serve("--workers", 1)
        session = site.create_first_account()
        collection = site.import_folder(write_images(site.folder / "colours", 9))
        experiment, job = site.launch(collection, *PRESETS)
        site.wait_for_job(job)
        share_path = site.share(experiment)
        search_path = f"/search/{collection}/?image=1&method={PRESETS[0]}"
        session.get(site.url + search_path).raise_for_status()
        site.wait_until_idle()
        site.python(
            "from django.contrib.sessions.models import Session; Session.objects.all().delete()"
        )
        precisions = site.python(
            "from retrieval.experiments.models import Run\n"
            "result = {run.name: [run.precision, run.mean_ap] for run in Run.objects.all()}"
        )
        site.kill(launcher)

        shutil.copytree(site.data_dir / "files", target / "data/files")
        with closing(sqlite3.connect(site.data_dir / "site.sqlite3")) as database:
            database.execute("PRAGMA page_size = 1024")  # mostly empty tables take less room
            database.execute("VACUUM INTO ?", [str(target / "data/site.sqlite3")])
        expected = {
            "collection": collection,
            "experiment": experiment,
            "share_path": share_path,
            "search_path": search_path,
            "scores": precisions,
        }
        (target / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    target = Path(__file__).parent / "saved_sites" / version("cbir-workbench")
    shutil.rmtree(target, ignore_errors=True)
    save(target)
