"""The real `cbir` command, in processes of its own."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest
import requests

from tests.support.machine import free_port, wait_until
from tests.support.site import PASSWORD


class Site:
    """A data folder, its settings, and the commands that are run on it."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.data_dir = folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [sys.executable, "-m", "cbirsite"]
        self.environment = {
            **os.environ,
            "CBIR_DATA_DIR": str(self.data_dir),
            "CBIR_PORT": str(self.port),
            **variables,
        }
        self.processes = []
        folder.mkdir(parents=True, exist_ok=True)
        self.log_file = folder / "log.txt"
        self.log_file.touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        print(self.log)  # pytest shows it if the test failed

    @property
    def log(self):
        return self.log_file.read_text()

    def start(self, *arguments, **variables):
        """Start a command that keeps running, in a process group of its own."""
        with self.log_file.open("a") as log:
            process = subprocess.Popen(
                [*self.command, *map(str, arguments)],
                env={**self.environment, **variables},
                cwd=self.folder,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self.processes.append(process)
        return process

    def serve(self, *arguments, **variables):
        starts = self.log.count("is running at")
        process = self.start("serve", *arguments, **variables)
        wait_until(
            lambda: self.log.count("is running at") > starts or process.poll() is not None,
            "the site to start",
        )
        assert process.poll() is None, self.log
        return process

    def cbir(self, *arguments, **variables):
        """Run a command to its end."""
        return self._run([*self.command, *map(str, arguments)], variables)

    def python(self, code):
        """Run code with the site open, and return the value that it gives to `result`."""
        script = (
            "import json, cbirsite.startup; cbirsite.startup.open_site(); result = None\n"
            f"{textwrap.dedent(code)}\nprint(json.dumps(result))"
        )
        ended = self._run([sys.executable, "-c", script], {})
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout.splitlines()[-1])

    def _run(self, command, variables):
        environment = {**self.environment, **variables}
        return subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True, timeout=600
        )

    @property
    def first_account_url(self):
        return self.url + re.findall(r"/accounts/join/\S+", self.log)[-1]

    def create_first_account(self, username="admin"):
        """Return a `requests` session that is signed in to it."""
        form = {"username": username, "password1": PASSWORD, "password2": PASSWORD}
        return submit(requests.Session(), self.first_account_url, form)

    def sign_in(self, username="admin"):
        session = requests.Session()
        form_url = session.get(f"{self.url}/").url
        return submit(session, form_url, {"username": username, "password": PASSWORD})


def submit(session, url, form):
    session.get(url).raise_for_status()
    response = session.post(url, {**form, "csrfmiddlewaretoken": session.cookies["csrftoken"]})
    assert response.ok, response.text
    assert response.history, f"the form was refused: {response.text}"
    session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
    return session


@pytest.fixture
def site(tmp_path):
    """A site of this test's own, not yet started."""
    with Site(tmp_path / "site") as site:
        yield site


@pytest.fixture(scope="session")
def served_site(tmp_path_factory):
    """A running site that tests share. `.admin` is a session of its first account, "admin"."""
    with Site(tmp_path_factory.mktemp("served")) as site:
        site.serve("--workers", 2)
        site.admin = site.create_first_account()
        yield site
