"""Connections and transactions, on SQLite or PostgreSQL."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, create_engine, event, exc, make_url

from reviewkit.db.inbox import Inbox
from reviewkit.db.migrations import upgrade
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.settings import Settings

BUSY_SECONDS = 60
CONNECT_SECONDS = 10
_IDLE_SECONDS = 0.5
_TOO_LONG = "54000"  # PostgreSQL's code for a value that does not fit in an index


class Unavailable(ReviewkitError):
    """The database could not be reached or written to. Trying again later may work."""


class Busy(Unavailable):
    """Another writer has the SQLite file, and for longer than this one would wait."""

    def __init__(self) -> None:
        super().__init__("The workspace is busy with a long change, such as an import. Try again.")


class Database:
    """An open workspace, at the current schema."""

    def __init__(self, url: URL) -> None:
        self.sqlite = url.get_backend_name() == "sqlite"
        try:
            self.engine = create_engine(
                url, pool_size=20, max_overflow=20, pool_use_lifo=True, hide_parameters=True
            )
        except ImportError:
            raise ReviewkitError('PostgreSQL needs its driver: pip install "reviewkit[team]"') from None
        # SQLite makes waiting writers sleep and poll. A lock hands the turn over at once.
        self._turn = threading.Lock()
        self.inbox = Inbox(Path(f"{url.database}-inbox")) if self.sqlite else None
        event.listen(self.engine, "connect", _configure_sqlite if self.sqlite else _configure_postgres)
        if not self.sqlite:
            event.listen(self.engine, "checkout", _ping_if_idle)
        try:
            upgrade(self)
        except exc.DBAPIError as error:
            raise ReviewkitError(f"That database cannot hold a workspace ({_cause(error)}).") from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment of the database."""
        with explained(), self.engine.connect() as conn:
            conn.exec_driver_sql("BEGIN" if self.sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield conn.execution_options(only_reads=True)

    @contextmanager
    def write(self, patience: float = BUSY_SECONDS) -> Iterator[Connection]:
        """A transaction that is stored whole or not at all. Keep it short, and off the network.

        On SQLite it is `Busy` after waiting `patience` seconds for another writer.
        """
        with explained(), self._begin_sqlite(patience) if self.sqlite else self.engine.begin() as conn:
            if not self.sqlite:
                conn.exec_driver_sql("BEGIN")
            yield conn

    @contextmanager
    def _begin_sqlite(self, patience: float) -> Iterator[Connection]:
        if not self._turn.acquire(timeout=patience):
            raise Busy
        try:
            with self.engine.begin() as conn:
                if conn.info.get("patience") != patience:  # for writers in other processes
                    conn.exec_driver_sql(f"PRAGMA busy_timeout={patience * 1000:.0f}")
                    conn.info["patience"] = patience
                conn.exec_driver_sql("BEGIN IMMEDIATE")
                log = conn.info.get("log")
                yield conn
        finally:
            self._turn.release()
        if log:
            _flush(log)

    def scalar(self, query: Executable, **values: Any) -> Any:
        """One value from one statement, without the cost of a transaction."""
        with explained(), self.engine.connect() as conn:
            return conn.scalar(query, values)


def only_reads(conn: Connection) -> bool:
    """Whether the transaction comes from `Database.read`."""
    return bool(conn.get_execution_options().get("only_reads"))


def database_url(settings: Settings) -> URL:
    if settings.database_url:
        return parse_url(settings.database_url.get_secret_value(), "REVIEWKIT_DATABASE_URL")
    try:
        settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise ReviewkitError(f"Cannot use {settings.home} as REVIEWKIT_HOME: {error.strerror}.") from None
    return URL.create("sqlite", database=str(settings.home / "reviewkit.db"))


def parse_url(text: str, name: str) -> URL:
    """Its errors call the URL `name` and never quote it, since it may hold a password."""
    try:
        url = make_url(text.strip())
    except (exc.ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}":  # the rest of the password, which the driver would quote
            raise ReviewkitError(f"In {name}, write an @ in the password as %40.")
        query = {"connect_timeout": str(CONNECT_SECONDS), **url.query}
        return url.set(drivername="postgresql+psycopg", query=query)
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise ReviewkitError(f"{name} must look like postgresql://user@host/name or sqlite:///file.")


def _configure_sqlite(connection: Any, record: Any) -> None:
    connection.isolation_level = None  # transactions are begun above, not by the driver
    connection.executescript(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}; PRAGMA foreign_keys=ON;")
    connection.execute("PRAGMA page_size=16384")  # for a new file; an answer alone would fill the usual page
    if connection.execute("PRAGMA journal_mode=WAL").fetchone() == ("wal",):
        connection.execute("PRAGMA synchronous=NORMAL")
        record.info["log"] = connection.execute("PRAGMA database_list").fetchone()[2] + "-wal"


def _flush(log: str) -> None:
    """Wait until SQLite's log is on disk, so that a power cut loses nothing that was acknowledged.

    That is all that `synchronous=FULL` adds, but SQLite would keep every other writer waiting meanwhile.
    """
    try:
        with Path(log).open("r+b") as file:
            os.fsync(file)
    except FileNotFoundError:
        pass  # the last connection has closed, which moves the log into the database and flushes that
    except OSError as error:
        raise Unavailable(f"The disk did not confirm the change ({error.strerror}). Try again.") from error


def _configure_postgres(connection: Any, _: object) -> None:
    connection.autocommit = True  # as on SQLite


def _ping_if_idle(connection: Any, record: Any, _: object) -> None:
    """Have the pool replace a connection that was dropped. Pinging busy ones too would slow every save."""
    last, record.info["used"] = record.info.get("used"), time.monotonic()
    if last and record.info["used"] - last > _IDLE_SECONDS:
        try:
            connection.execute("")
        except connection.Error as error:
            raise exc.DisconnectionError from error


@contextmanager
def explained() -> Iterator[None]:
    """Turns the drivers' errors into sentences."""
    try:
        yield
    except exc.DataError as error:
        raise ReviewkitError(f"The database cannot take that value ({_cause(error)}).") from None
    except (exc.OperationalError, sqlite3.OperationalError) as error:
        cause = getattr(error, "orig", error)
        if getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise Busy from error
        if getattr(cause, "sqlstate", None) == _TOO_LONG:
            raise ReviewkitError(
                "An id or a name is too long for PostgreSQL. Keep each under 2,000 bytes."
            ) from None
        raise Unavailable(
            f"The workspace's database is not available ({_cause(error)}). Try again."
        ) from error
    except exc.TimeoutError as error:
        raise Unavailable("The workspace's database is too busy. Try again.") from error


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
