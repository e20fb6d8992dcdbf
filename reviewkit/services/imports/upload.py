"""Uploaded files, read and stored by a process of their own.

In the server, that work would hold the interpreter lock against reviewers' saves, and the memory that it
takes would never all be given back.
"""

import io
import multiprocessing
import os
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import IO, Any, TypeVar

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.settings import Settings
from reviewkit.formats.batch import Batch, File, ReadOptions
from reviewkit.formats.read import read
from reviewkit.services import imports
from reviewkit.services.context import Context, open_workspace

T = TypeVar("T")
PREVIEW_ROWS = 8
_CHUNK = 1_000_000
_LARGE = 50_000_000
_LOST = (
    "The import stopped, most likely for lack of memory. It never stores only a part. "
    "Add the files again, or split them into smaller ones."
)


class Lost(ReviewkitError):
    """The process has ended, and the files with it."""


@dataclass(frozen=True)
class Preview:
    start: Batch
    """With only the first item, and the first rows of its tables."""
    counts: dict[str, int]
    people: list[str]


class Upload:
    """The server's side. The process starts at once, so that it is ready when the files arrive."""

    def __init__(self) -> None:
        self.id = uuid.uuid4().hex
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
        self._pool.submit(_keep, [])
        self._names: dict[str, str] = {}
        self._previews: dict[str, Preview] = {}
        self._lock = threading.Lock()  # a click starts a second run of the page beside the first

    def hold(self, files: Sequence[tuple[str, str, IO[bytes]]]) -> None:
        """Hold just these files, each with an id and a name. Only those with a new id are read."""
        names = {file_id: name for file_id, name, _ in files}
        with self._lock:
            if names == self._names:
                return
            for file_id, _, stream in files:
                while file_id not in self._names and (chunk := stream.read(_CHUNK)):
                    self._call(_receive, file_id, chunk)
            self._call(_keep, list(names.items()))
            self._names, self._previews = names, {}

    def preview(self, options: ReadOptions) -> Preview:
        with self._lock:
            if _key(options) not in self._previews:
                self._previews[_key(options)] = self._call(_preview, options)
            return self._previews[_key(options)]

    def store(self, ctx: Context, options: ReadOptions, target: imports.Target) -> imports.Imported:
        person = {name: getattr(ctx, name) for name in ("person_id", "session_id", "operator")}
        with self._lock:
            return self._call(_store, ctx.settings, person, options, target)

    def close(self) -> None:
        """An import that has begun is still finished."""
        self._pool.shutdown(wait=False)

    def _call(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            future = self._pool.submit(_explained, work, *arguments)
        except RuntimeError:  # it has died, or was closed
            raise Lost(_LOST) from None
        try:
            return future.result()
        except (BrokenExecutor, MemoryError):
            raise Lost(_LOST) from None


def _key(options: ReadOptions) -> str:
    return str([(name, value) for name, value in vars(options).items() if value])


# The rest runs in the upload's own process.

_received: dict[str, io.BytesIO] = {}
_files: list[File] = []
_latest: dict[str, Batch] = {}


def _start() -> None:
    def end_with_the_server() -> None:
        server = multiprocessing.parent_process()
        assert server
        server.join()
        os._exit(1)

    threading.Thread(target=end_with_the_server, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches this process too


def _explained(work: Callable[..., T], *arguments: Any) -> T:
    try:
        return work(*arguments)
    except ReviewkitError as error:  # some kinds cannot be rebuilt from a pickle
        raise ReviewkitError(str(error)) from None


def _receive(file_id: str, chunk: bytes) -> None:
    _received.setdefault(file_id, io.BytesIO()).write(chunk)


def _keep(names: list[tuple[str, str]]) -> None:
    for file_id in _received.keys() - dict(names):
        del _received[file_id]
    _files[:] = [File(name, _received.get(file_id, io.BytesIO()).getvalue()) for file_id, name in names]
    _latest.clear()
    if sys.platform != "win32" and sum(len(file.data) for file in _files) > _LARGE and os.nice(0) <= 0:
        os.nice(5)  # long work gives way to reviewers' saves


def _read(options: ReadOptions) -> Batch:
    if _key(options) not in _latest:
        _latest.clear()
        _latest[_key(options)] = read(_files, options)
    return _latest[_key(options)]


def _preview(options: ReadOptions) -> Preview:
    batch = _read(options)
    counts = {
        "questions": len(batch.items),
        "answers": sum(len(item.responses) for item in batch.items),
        "ratings": len(batch.ratings),
        "verdicts on pairs": len(batch.verdicts),
    }
    tables = batch.ratings, batch.verdicts
    people = {name for table in tables for name in table.loc[table["kind"] == "human", "rater"].unique()}
    ratings, verdicts = (table.head(PREVIEW_ROWS) for table in tables)
    start = replace(batch, items=batch.items[:1], ratings=ratings, verdicts=verdicts)
    return Preview(start, counts, sorted(people))


def _store(
    settings: Settings, person: dict[str, Any], options: ReadOptions, target: imports.Target
) -> imports.Imported:
    ctx = replace(open_workspace(settings), **person)
    try:
        return imports.store(ctx, _read(options), target)
    finally:
        ctx.db.engine.dispose()
