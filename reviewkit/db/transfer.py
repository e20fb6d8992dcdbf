"""Copying a whole workspace between databases of either kind, to move, back up or restore it."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, ColumnElement, Connection, Table, delete, func, select, text, type_coerce
from sqlalchemy.types import NullType

from reviewkit.db import tables as t
from reviewkit.db.bulk import insert_rows
from reviewkit.db.database import Database
from reviewkit.db.tables.base import UtcTime
from reviewkit.domain.errors import ReviewkitError

BATCH = 2_000


def copy(source: Connection, target: Connection, without: Collection[Table] = ()) -> dict[str, int]:
    """Fill an empty workspace, inside the caller's transactions. Returns the rows of each table."""
    _clear(target)
    counts = {}
    for table in t.metadata.sorted_tables:
        if table not in without:
            columns = [_as_stored(source, column) for column in table.columns]
            query = select(*columns).order_by(*table.primary_key)
            _write(target, table, source.execute(query.execution_options(yield_per=BATCH)).partitions())
            counts[table.name] = _count(source, table)
            if _count(target, table) != counts[table.name]:
                raise ReviewkitError(f"The copy of “{table.name}” came out incomplete, so nothing was kept.")
        if "id" in table.c and table.autoincrement_column is not None and (last := _last_id(source, table)):
            _continue_ids(target, table, last)
    return counts


def write_backup(db: Database, path: Path, without: Collection[Table]) -> dict[str, int]:
    """Write one moment of the workspace into an empty file. Returns the rows of each table."""
    if db.sqlite:  # its own copy is several times faster than one row by row
        with _for_reading(Path(str(db.engine.url.database))) as original:
            original.execute("VACUUM INTO ?", (str(path.resolve()),))
    file = _open_file(path)
    try:
        with file.write() as target:
            if not db.sqlite:
                with db.read() as source:
                    return copy(source, target, without)
            target.exec_driver_sql("PRAGMA secure_delete=ON")
            for table in without:
                target.execute(delete(table))
            return {
                each.name: _count(target, each) for each in t.metadata.sorted_tables if each not in without
            }
    finally:
        # Leave one file, which can be read where nothing may be written.
        file.engine.dispose()
        with closing(sqlite3.connect(path)) as plain:
            plain.execute("PRAGMA journal_mode=DELETE")


def _open_file(path: Path) -> Database:
    return Database(URL.create("sqlite", database=str(path)))


def _for_reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))


def open_backup(backup: Path, scratch: Path) -> Database:
    """Opening brings a workspace to the current schema, so it is done to a copy at `scratch`."""
    try:
        with _for_reading(backup) as original, closing(sqlite3.connect(scratch)) as duplicate:
            original.backup(duplicate)
            (sound,) = duplicate.execute("SELECT count(*) FROM workspace, alembic_version").fetchone()
            sound = sound and duplicate.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.Error:
        sound = False
    if not sound:
        raise ReviewkitError(f"{backup} is not a reviewkit backup, or is damaged or unreadable.")
    return _open_file(scratch)


def _clear(conn: Connection) -> None:
    """A workspace that was only ever opened holds itself and its operator, and counts as empty."""
    if conn.dialect.name == "sqlite":
        conn.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
    else:
        conn.exec_driver_sql("LOCK TABLE workspace, person")
    if any(_count(conn, table) > (table in (t.workspace, t.person)) for table in t.metadata.sorted_tables):
        raise ReviewkitError("The target already holds a workspace, and was left as it is. Use an empty one.")
    conn.execute(delete(t.person))
    conn.execute(delete(t.workspace))


def _as_stored(conn: Connection, column: Column[Any]) -> ColumnElement[Any]:
    """The value in a form that both drivers take, with no decoding in between."""
    if isinstance(column.type, UtcTime) and conn.dialect.name != "sqlite":
        return func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US")
    return type_coerce(column, NullType())


def _write(conn: Connection, table: Table, batches: Iterator[Sequence[Iterable[Any]]]) -> None:
    if conn.dialect.name == "sqlite":
        for rows in batches:
            insert_rows(conn, table, table.columns.keys(), rows)
        return
    import psycopg

    names = ", ".join(f'"{column.name}"' for column in table.columns)
    cursor: Any = conn.connection.cursor()
    try:
        with cursor, cursor.copy(f'COPY "{table.name}" ({names}) FROM STDIN') as stream:
            for rows in batches:
                for row in rows:  # PostgreSQL's text cannot hold NUL
                    stream.write_row([v.replace("\0", "�") if type(v) is str else v for v in row])
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise ReviewkitError(
            f"PostgreSQL refused a row of “{table.name}” ({cause}). Nothing was kept."
        ) from None


def _count(conn: Connection, table: Table) -> int:
    return conn.execute(select(func.count()).select_from(table)).scalar_one()


def _last_id(conn: Connection, table: Table) -> int:
    """The highest id ever given. A browser's unsent rating may name one whose row has been deleted."""
    if conn.dialect.name == "sqlite":
        counter = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    else:
        counter = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    given = conn.scalar(text(counter), {"name": table.name})
    return max(given or 0, conn.scalar(select(func.max(table.c.id))) or 0)


def _continue_ids(conn: Connection, table: Table, last: int) -> None:
    values = {"name": table.name, "last": last}
    if conn.dialect.name != "sqlite":
        conn.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
    elif table.kwargs.get("sqlite_autoincrement"):
        conn.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        conn.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
