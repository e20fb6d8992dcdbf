"""Moving many rows at once, past SQLAlchemy's work per row, which would take most of the time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

import orjson
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Executable,
    Float,
    Integer,
    Row,
    Select,
    Table,
    Text,
    any_,
    case,
    cast,
    func,
    literal,
    select,
)

if TYPE_CHECKING:
    import pandas as pd

BATCH = 10_000
_ROWS_AT_ONCE = 500
T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]


def insert_rows(
    conn: Connection, table: Table, columns: Sequence[str], rows: Iterable[Iterable[Any]]
) -> None:
    """Values reach the driver as they are: JSON and times must be text, and Python defaults do not apply."""
    names = ", ".join(f'"{name}"' for name in columns)
    into = f'INSERT INTO "{table.name}" ({names}) VALUES '
    marks = f"({', '.join(['?' if conn.dialect.name == 'sqlite' else '%s'] * len(columns))})"
    remaining = map(tuple, rows)
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        if conn.dialect.name == "sqlite":  # one long statement halves SQLite's time, and doubles psycopg's
            conn.exec_driver_sql(into + ", ".join([marks] * len(some)), tuple(chain.from_iterable(some)))
        else:
            conn.exec_driver_sql(into + marks, some)


def insert_frame(conn: Connection, table: Table, frame: "pd.DataFrame") -> None:
    """As `insert_rows`, with missing values as NULL."""
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in frame.items()]
    insert_rows(conn, table, list(frame.columns), zip(*columns, strict=True))


def read_frame(conn: Connection, query: Executable) -> "pd.DataFrame":
    """Values come as the driver gives them: JSON as text, and on SQLite booleans as numbers."""
    import pandas as pd

    with conn.execute(query) as result:
        return pd.DataFrame.from_records(result.cursor.fetchall(), columns=list(result.keys()))


def read_columns(conn: Connection, query: AnySelect) -> "pd.DataFrame":
    """As `read_frame`, for very many rows of numbers and short text, in no particular order.

    Columns have their SQL types, with or without rows; whole numbers with a gap among them are floats.

    The database packs each column into one JSON array. That halves the time, and leaves Python's
    interpreter lock free meanwhile, so reviewers' saves do not queue behind a lead's page.
    """
    import pyarrow as pa

    def packed(column: ColumnElement[Any]) -> ColumnElement[str]:
        if conn.dialect.name != "sqlite":
            return cast(func.json_agg(column), Text)
        if isinstance(column.type, Float):  # SQLite's own JSON would round to 15 digits
            whole = cast(column, Integer)  # most scores, and far quicker to print
            exact = case(
                ((column == whole) & (func.abs(column) < 2**53), whole), else_=func.lower(func.quote(column))
            )
            return "[" + func.group_concat(exact, type_=Text) + "]"
        return func.json_group_array(column)

    columns = query.subquery().c
    arrays = conn.execute(select(*map(packed, columns))).one()
    kinds = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
    values = [
        pa.array(orjson.loads(array or "[]")).cast(kinds.get(column.type.python_type, pa.large_string()))
        for array, column in zip(arrays, columns, strict=True)
    ]
    frame: pd.DataFrame = pa.table(values, names=columns.keys()).to_pandas(split_blocks=True)
    return frame


def is_among(conn: Connection, column: ColumnElement[int], ids: Sequence[int]) -> ColumnElement[bool]:
    """`IN`, for any number of ids. They travel as one value, which spares SQLAlchemy's work on each."""
    if conn.dialect.name != "sqlite":
        return column == any_(literal(list(ids), ARRAY(Integer)))
    return column.in_(select(func.json_each(orjson.dumps(ids).decode()).table_valued("value")))


def batches(values: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    """Pieces short enough for an SQL `IN`."""
    return (values[start : start + size] for start in range(0, len(values), size))
