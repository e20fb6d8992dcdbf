"""Chooses the one worker of a database, by a lock that dies with its holder."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from reviewkit.db.database import Database

_ADVISORY_KEY = 7_002


class WorkerLock:
    """A file lock beside a SQLite database, or an advisory lock on a PostgreSQL connection of its own."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._file = FileLock(f"{Path(str(db.engine.url.database)).resolve()}.worker") if db.sqlite else None
        self._conn: Connection | None = None
        self._held = False

    def hold(self) -> bool:
        """Take the lock if it is free, or make sure that it is still ours."""
        if self._file:
            with suppress(Timeout):
                self._held = self._held or bool(self._file.acquire(timeout=0))
            return self._held
        try:
            self._conn = self._conn or self._db.engine.connect().execution_options(
                isolation_level="AUTOCOMMIT"
            )
            query = "SELECT true" if self._held else f"SELECT pg_try_advisory_lock({_ADVISORY_KEY})"
            self._held = bool(self._conn.exec_driver_sql(query).scalar())
        except DBAPIError:  # the lock went with the connection
            self.release()
        return self._held

    def release(self) -> None:
        if self._file and self._held:
            self._file.release()
        if self._conn:
            self._conn.invalidate()  # back in the pool, it would keep the lock
            self._conn.close()
        self._conn, self._held = None, False
