"""kombu's SQLAlchemy transport on a SQLite file of its own, made cheap enough to poll often."""

import sqlite3
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import sqlalchemy
from sqlalchemy import Engine, QueuePool, create_engine, text


def _connect() -> sqlite3.Connection:
    path = settings.DATA_DIR / "broker.sqlite3"
    connection = sqlite3.connect(path, timeout=10, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
    return connection


class Channel(sqlalchemy.Channel):
    def _engine_from_config(self) -> Engine:
        return create_engine("sqlite://", creator=_connect, poolclass=QueuePool, max_overflow=-1)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # kombu takes the write lock even to find nothing, and keeps delivered rows for ever.
        table = self.message_tablename
        if not self.session.scalar(text(f"SELECT EXISTS (SELECT 1 FROM {table} WHERE visible)")):
            raise Empty
        message = super()._get(queue)
        self.session.execute(text(f"DELETE FROM {table} WHERE NOT visible"))
        self.session.commit()
        return message


class Transport(sqlalchemy.Transport):
    Channel = Channel
    polling_interval = 0.05
