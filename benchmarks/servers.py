"""Redis, PostgreSQL and an S3 server of our own, on loopback, for benchmarks and for tests."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from benchmarks.site import free_port, wait_until

PASSWORD = "only-for-tests"


class Server(ABC):
    """Use it in a `with`. Its `variables` lead a site to it."""

    program: ClassVar[str]
    stop_signal = signal.SIGKILL

    @classmethod
    def find(cls) -> str | None:
        # Debian keeps PostgreSQL's server off the path.
        folders = [*os.get_exec_path(), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        return shutil.which(cls.program, path=os.pathsep.join(folders))

    def __init__(self) -> None:
        self.path = Path(self.find() or self.program)
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"cbir-{self.program}-"))
        self.run_as: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    @abstractmethod
    def arguments(self) -> list[str]: ...

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        log_file = self.folder / "log.txt"
        with log_file.open("a") as log:
            self.process = subprocess.Popen(
                [self.path, *self.arguments()],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **self.run_as,
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), self.program)
        assert self.process.poll() is None, log_file.read_text()

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Redis(Server):
    program = "redis-server"

    def arguments(self) -> list[str]:
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [*address, "--save", "", "--requirepass", PASSWORD]

    @property
    def variables(self) -> dict[str, str]:
        return {"CBIR_BROKER_URL": f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"}


class Postgres(Server):
    program = "postgres"
    stop_signal = signal.SIGQUIT  # as in a crash: it recovers from its log at the next start

    def __init__(self) -> None:
        super().__init__()
        if os.geteuid() == 0:  # which PostgreSQL refuses
            self.run_as = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")
        (self.folder / "password").write_text(PASSWORD)
        accounts = ["--username=cbir", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", "data", "--encoding=UTF8", "--no-sync", *accounts)

    def arguments(self) -> list[str]:
        return ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def is_ready(self) -> bool:
        return self._run("pg_isready", "--dbname", self._url("postgres"), check=False) == 0

    def new_database(self) -> dict[str, str]:
        name = f"site{uuid.uuid4().hex}"
        self._run("createdb", "--maintenance-db", self._url("postgres"), name)
        return {"CBIR_DATABASE_URL": self._url(name)}

    def _url(self, database: str) -> str:
        return f"postgres://cbir:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _run(self, program: str, *arguments: str, check: bool = True) -> int:
        command = [str(self.path.resolve().with_name(program)), *arguments]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, check=check, **self.run_as
        ).returncode


class S3(Server):
    """SeaweedFS, with one bucket."""

    program = "weed"

    def arguments(self) -> list[str]:
        keys = {"accessKey": "cbir", "secretKey": PASSWORD}
        identity = {"name": "cbir", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        inner = ["master.port", "volume.port", "filer.port"]
        ports = [*inner, *(f"{name}.grpc" for name in [*inner, "s3.port"])]
        return [
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=100",
            "-volume.max=50",
            "-filer.localSocket=filer.sock",
            "-s3",
            "-s3.config=s3.json",
            "-s3.localSocket=s3.sock",
            "-s3.port.iceberg=0",
            f"-s3.port={self.port}",
            *(f"-{name}={free_port()}" for name in ports),
        ]

    def is_ready(self) -> bool:
        """It answers soon, but adds no volume in its first 15 seconds, so writes fail or stall."""
        from botocore.exceptions import ClientError

        if not super().is_ready():
            return False
        with suppress(ClientError):  # made at an earlier try
            self._bucket.create()
        with suppress(ClientError):
            for _ in range(2):
                self._bucket.put_object(Key="probe", Body=b"probe")
            return True
        return False

    def empty_bucket(self) -> dict[str, str]:
        for file in self._bucket.objects.all():
            file.delete()
        return {
            "CBIR_S3_BUCKET": "cbir",
            "CBIR_S3_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "CBIR_S3_REGION": "us-east-1",
            "CBIR_S3_ACCESS_KEY": "cbir",
            "CBIR_S3_SECRET_KEY": PASSWORD,
        }

    @cached_property
    def _bucket(self) -> Any:
        import boto3

        return boto3.resource(
            "s3",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            region_name="us-east-1",
            aws_access_key_id="cbir",
            aws_secret_access_key=PASSWORD,
        ).Bucket("cbir")
