"""Column types and helpers that behave the same on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import (
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)


def to_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def now() -> datetime:
    return datetime.now(UTC)


class Json(TypeDecorator[Any]):
    """Content that SQL never looks inside."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else orjson.loads(value)


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def id_column() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def text(name: str, *, default: str | None = None, unique: bool = False) -> Column[str]:
    return Column(name, Text, nullable=False, server_default=default, unique=unique)


def link(table: str, name: str | None = None, *, optional: bool = False, index: bool = False) -> Column[int]:
    """A reference to a row that stays for good, such as a person."""
    return Column(name or f"{table}_id", ForeignKey(f"{table}.id"), nullable=optional, index=index)


def part_of(
    table: str, name: str | None = None, *, optional: bool = False, index: bool = True
) -> Column[int]:
    """A reference whose row is deleted with its parent. It needs an index, or deleting is quadratic."""
    parent = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name or f"{table}_id", parent, nullable=optional, index=index)


def created_at() -> Column[datetime]:
    return Column("created_at", UtcTime, nullable=False, default=now)


def one_of(column: str, *values: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name=column)
