"""Keeps the last few large results, so that a click on a page does not read the database all over again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from sqlalchemy import Connection, func, select

from reviewkit.db import tables as t

T = TypeVar("T")


class Memory(Generic[T]):
    """Shared between users: check permission before asking it, and never change what it returns."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._recent: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key]
        value = compute()
        with self._lock:
            self._recent[key] = value
            if len(self._recent) > self._size:
                self._recent.popitem(last=False)
        return value


def moment(conn: Connection) -> Hashable:
    """Differs after any rating and any audited change.

    Counts, because PostgreSQL commits ids out of order.
    """
    counts = (
        select(func.count()).select_from(table).scalar_subquery() for table in (t.rating, t.audit_event)
    )
    last = select(func.max(t.audit_event.c.created_at)).scalar_subquery()
    return tuple(conn.execute(select(t.workspace.c.uid, last, *counts)).one())
