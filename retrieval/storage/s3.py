"""Files on S3. Those that must be mapped or seeked are copied to a cache on this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from botocore.config import Config
from botocore.exceptions import ClientError
from django.conf import settings
from django.utils._os import safe_join
from storages.backends.s3 import S3Storage

from retrieval.storage.backends import StoredFile, writing_atomically

IN_MEMORY_BYTES = 32 * 2**20


class S3Backend(S3Storage):
    # Naming the addressing style and checksums lets servers other than Amazon's work too.
    client_config = Config(
        s3={"addressing_style": "path"},
        request_checksum_calculation="when_required",
        connect_timeout=10,
        retries={"mode": "standard"},
    )

    def open(self, name: str, mode: str = "rb") -> IO[bytes]:
        stored = self._get(name)
        if stored["ContentLength"] <= IN_MEMORY_BYTES:
            return BytesIO(stored["Body"].read())
        file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        shutil.copyfileobj(stored["Body"], file)
        file.seek(0)
        return file

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        with SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
            yield file
            file.seek(0)
            self.bucket.upload_fileobj(file, name)
        self._cached(name).unlink(missing_ok=True)

    def local_path(self, name: str) -> Path:
        path = self._cached(name)
        try:
            os.utime(path)  # the cache drops what has gone unused the longest
        except FileNotFoundError:
            body = self._get(name)["Body"]
            with writing_atomically(path) as file:
                shutil.copyfileobj(body, file)
        return path

    def delete(self, name: str) -> None:
        super().delete(name)
        self._cached(name).unlink(missing_ok=True)

    def walk(self, folder: str) -> Iterator[StoredFile]:
        for stored in self.bucket.objects.filter(Prefix=f"{folder}/"):
            yield StoredFile(stored.key, stored.size, stored.last_modified.timestamp())

    def tidy(self, folder: str) -> None:
        """S3 has no folders to leave empty."""

    def _cached(self, name: str) -> Path:
        return Path(safe_join(settings.CACHE_DIR, name))

    def _get(self, name: str) -> dict[str, Any]:
        try:
            return self.bucket.Object(name).get()
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                raise FileNotFoundError(name) from error
            raise
