"""Connections and transactions, on SQLite or PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from reviewkit.db.migrations import upgrade
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.settings import Settings

BUSY_SECONDS = 60


class Unavailable(ReviewkitError):
    """The database could not be reached or written to. Trying again later may work."""


class Database:
    """An open workspace, at the current schema."""

    def __init__(self, url: URL) -> None:
        self.sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(url, pool_size=10, max_overflow=30, pool_pre_ping=not self.sqlite)
        # SQLite makes waiting writers sleep and poll. A lock hands the turn over at once.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self.sqlite else nullcontext()
        if self.sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        upgrade(self)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment of the database."""
        with _explained(), self.engine.connect() as conn:
            conn.exec_driver_sql(
                "BEGIN" if self.sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is stored whole or not at all. Keep it short, and off the network."""
        with _explained(), self._turn, self.engine.begin() as conn:
            if self.sqlite:
                conn.exec_driver_sql("BEGIN IMMEDIATE")
            yield conn


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        try:
            settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise ReviewkitError(f"Cannot use {settings.home} as REVIEWKIT_HOME: {error.strerror}.") from None
        return URL.create("sqlite", database=str(settings.home / "reviewkit.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise ReviewkitError(
        "REVIEWKIT_DATABASE_URL must look like postgresql://user@host/name or sqlite:///file."
    )


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions are begun above, not by the driver
    connection.executescript(
        f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}; PRAGMA journal_mode=WAL;"
        "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;"
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Unavailable(f"The workspace's database is not available ({cause}). Try again.") from error
