"""What jobs cost beside the command line, how they scale, and the site under many clients."""

import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

from benchmarks.frame import Bench, Figure, run_cbir
from benchmarks.servers import Postgres, Redis
from benchmarks.site import Site

PRESET = "shapes-55"
CLIENTS = 20
POLL_SECONDS = 0.4  # as the progress bar does


def measure(bench: Bench) -> Iterator[Figure]:
    wang = bench.wang()
    repeats = bench.size(3, 1)
    with Site(bench.scratch / "default") as site:
        site.serve()
        visit = Visit(site, wang)
        browser, terminal = [], []
        for _ in range(repeats):
            terminal.append(run_cbir("evaluate", wang, "--method", PRESET).wall_seconds)
            browser.append(visit.time_experiment(to_result_page=True))
        yield Figure(
            f"`{PRESET}` on WANG, from launch to result page, against `cbir evaluate`",
            min(browser) / min(terminal),
            "×",
            at_most=1.3,
            detail=f"{min(browser):.1f} s; {min(terminal):.1f} s",
        )
        yield visit.crowd("SQLite", seconds=bench.size(60, 5))

    with (
        Postgres() as postgres,
        Redis() as redis,
        Site(bench.scratch / "group", **postgres.new_database(), **redis.variables) as site,
    ):
        site.serve("--workers", 1)
        visit = Visit(site, wang)
        one = min(visit.time_experiment() for _ in range(repeats))
        site.start("worker", "--workers", 1)
        site.wait_for_workers(2)
        site.wait_until_warm()
        two = min(visit.time_experiment() for _ in range(repeats))
        yield Figure(
            f"Two workers against one, `{PRESET}` on WANG through Redis",
            one / two,
            "×",
            at_least=1.8,
            detail=f"{one:.1f} s; {two:.1f} s",
        )
        yield visit.crowd("PostgreSQL and Redis", seconds=bench.size(60, 5))


class Visit:
    """A user of a running site, with one collection."""

    def __init__(self, site: Site, images: Path) -> None:
        self.site = site
        self.photos = sorted(images.rglob("*.jpg"))
        self.session = site.create_first_account()
        self.collection = site.import_folder(images)
        site.wait_until_warm()

    def time_experiment(self, *, to_result_page: bool = False) -> float:
        """Time one from an empty cache, and leave the cache empty."""
        start = time.perf_counter()
        experiment, job = self.site.launch(self.collection, PRESET)
        while "HX-Refresh" not in self.get(f"/jobs/{job}/").headers:
            time.sleep(POLL_SECONDS)
        self.get(f"/experiments/{experiment}/results/")
        wall_seconds = time.perf_counter() - start
        self.site.wait_for_job(job)
        code = """
            from retrieval.experiments.editing import delete_experiment
            from retrieval.experiments.models import Experiment

            experiment = Experiment.objects.get(pk=pk)
            result = (experiment.job.finished_at - experiment.created).total_seconds()
            delete_experiment(experiment)
        """
        job_seconds = self.site.python(code, pk=experiment)
        self.site.wait_until_idle()
        return wall_seconds if to_result_page else job_seconds

    def crowd(self, set_up: str, seconds: float) -> Figure:
        """Clients browse and search with no pause, while one experiment after another runs."""
        finished, _ = self.site.launch(self.collection, "color-histogram", "random")
        self.get(f"/search/{self.collection}/?image=1")  # starts the index
        self.site.wait_until_idle()

        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(CLIENTS) as threads:
            clients = [threads.submit(self.browse, n, finished, deadline) for n in range(CLIENTS)]
            seed = 0
            while time.monotonic() < deadline:
                seed += 1
                self.site.wait_for_job(self.site.launch(self.collection, PRESET, seed=seed)[1])
        times = [seconds for client in clients for seconds in client.result()]
        answered = [seconds for seconds in times if seconds is not None]
        return Figure(
            f"Errors with {CLIENTS} clients during an experiment, on {set_up}",
            len(times) - len(answered),
            "",
            at_most=0,
            detail=f"{len(times):,} requests in {seconds} s, median "
            f"{1000 * statistics.median(answered):.0f} ms, longest {max(answered):.1f} s",
        )

    def browse(self, seed: int, experiment: int, deadline: float) -> list[float | None]:
        """The seconds that each request took, or None where it failed."""
        chance = random.Random(seed)
        session = requests.Session()
        session.cookies.update(self.session.cookies)
        session.headers.update(self.session.headers)
        results, search = f"/experiments/{experiment}/results/", f"/search/{self.collection}/"
        times: list[float | None] = []
        while time.monotonic() < deadline:
            image = chance.randrange(len(self.photos))
            path = chance.choice(
                [
                    "/",
                    f"/collections/{self.collection}/",
                    results,
                    f"{results}queries/{image}/",
                    f"{results}images/{image}/thumbnail",
                    f"{search}?image={image + 1}",
                    f"{search}upload/",
                ]
            )
            start = time.perf_counter()
            try:
                if path.endswith("upload/"):
                    photo = {"file": self.photos[image].read_bytes()}
                    response = session.post(self.site.url + path, files=photo)
                else:
                    response = session.get(self.site.url + path)
                # A search that fails still answers 200, with a notice in place of its results.
                failed = not response.ok or b'<p class="notice error"' in response.content
            except requests.RequestException:
                failed = True
            times.append(None if failed else time.perf_counter() - start)
        return times

    def get(self, path: str) -> requests.Response:
        response = self.session.get(self.site.url + path)
        response.raise_for_status()
        return response
