"""Key presses that are safe on disk, but not in the workspace yet.

SQLite has one writer at a time, and a large import is that writer for many seconds. The inbox is a second
file, with a lock of its own, where ratings wait meanwhile.
"""

import sqlite3
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

_SCHEMA = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=FULL;
CREATE TABLE IF NOT EXISTS op (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    person_id INTEGER NOT NULL,
    op_id TEXT NOT NULL,
    sent BLOB NOT NULL,
    received REAL NOT NULL,
    UNIQUE (person_id, op_id)
);
"""


class Waiting(NamedTuple):
    id: int
    workspace: str
    person_id: int
    op: dict[str, Any]
    """With its `age` as of now."""


class Inbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._file: sqlite3.Connection | None = None

    def add(self, workspace: str, person_id: int, ops: Sequence[dict[str, Any]]) -> None:
        """One that is here already keeps its place."""
        rows = [(workspace, person_id, op["id"], orjson.dumps(op), time.time()) for op in ops]
        with self._lock, self._opened() as file:
            file.executemany("INSERT OR IGNORE INTO op VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def is_empty(self) -> bool:
        return not self._read("SELECT 1 FROM op LIMIT 1")

    def waiting(self) -> list[Waiting]:
        """Oldest first."""
        rows = self._read("SELECT id, workspace, person_id, sent, received FROM op ORDER BY id")
        found = []
        for row_id, workspace, person_id, sent, received in rows:
            op = orjson.loads(sent)
            op["age"] += max(0, time.time() - received)
            found.append(Waiting(row_id, workspace, person_id, op))
        return found

    def remove(self, delivered: Sequence[Waiting]) -> None:
        with self._lock, self._opened() as file:
            file.execute("DELETE FROM op WHERE id <= ?", (delivered[-1].id,))

    def _read(self, query: str) -> list[Any]:
        if not self._path.exists():
            return []
        with self._lock:
            return self._opened().execute(query).fetchall()

    def _opened(self) -> sqlite3.Connection:
        if self._file is None:
            file = sqlite3.connect(self._path, check_same_thread=False)
            file.executescript(_SCHEMA)
            self._file = file
        return self._file
