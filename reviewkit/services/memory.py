"""Keeps the last few large results, so that a click on a page does not read the database all over again."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, func, select

from reviewkit.db import tables as t
from reviewkit.db.database import only_reads

P = ParamSpec("P")
T = TypeVar("T")


class Memory(Generic[T]):
    """Shared between users: check permission before asking it, and never change what it returns."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._recent: OrderedDict[Hashable, tuple[object, T]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, at: object, compute: Callable[[], T]) -> T:
        """What was computed for the key at the same `at`. An older result is let go first, to free memory."""
        with self._lock:
            if key in self._recent and self._recent[key][0] == at:
                self._recent.move_to_end(key)
                return self._recent[key][1]
            self._recent.pop(key, None)
        value = compute()
        with self._lock:
            self._recent[key] = at, value
            if len(self._recent) > self._size:
                self._recent.popitem(last=False)
        return value


def once_per_read(step: Callable[Concatenate[Connection, P], T]) -> Callable[Concatenate[Connection, P], T]:
    """A transaction that only reads sees one moment, so it need not ask again for each criterion."""
    answers: WeakKeyDictionary[Connection, dict[Any, T]] = WeakKeyDictionary()

    @functools.wraps(step)
    def ask(conn: Connection, /, *args: P.args, **kwargs: P.kwargs) -> T:
        known, key = answers.setdefault(conn, {}) if only_reads(conn) else {}, (args, *kwargs.items())
        if key not in known:
            known[key] = step(conn, *args, **kwargs)
        return known[key]

    return ask


@once_per_read
def last_change(conn: Connection) -> Hashable:
    """Differs after any audited change. What a writer sees may yet be undone, so that equals nothing."""
    if not only_reads(conn):
        return object()
    # Counts, because PostgreSQL commits ids out of order.
    events = select(func.count()).select_from(t.audit_event).scalar_subquery()
    last = select(func.max(t.audit_event.c.created_at)).scalar_subquery()
    return tuple(conn.execute(select(t.workspace.c.uid, last, events)).one())


@once_per_read
def count_ratings(conn: Connection) -> int:
    return conn.execute(select(func.count()).select_from(t.rating)).scalar_one()


def moment(conn: Connection) -> Hashable:
    """Differs after any rating and any audited change."""
    return last_change(conn), count_ratings(conn)
