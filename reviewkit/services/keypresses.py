"""Storing what reviewers press. Hundreds share one process, so every statement here is built once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field
from sqlalchemy import Connection, Engine, bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.db.database import BUSY_SECONDS, Busy, Database, explained
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.model import Model
from reviewkit.domain.ratings import turned
from reviewkit.services.rubrics import PublishedCriterion, RubricVersion, load_version

MAX_NOTE = 20_000
PATIENCE = 0.04
NOT_YOURS = "That item is not assigned to you, or its dataset was deleted."
# Delays on the network never reorder key presses by this much.
_STALE = timedelta(seconds=10)

_UID = select(t.workspace.c.uid)
_THIS = t.assignment.c.id == bindparam("card")
_ASSIGNMENT = (
    select(*t.assignment.c["id", "subject_id", "purpose", "shown", "done", "earlier", "noted_at"])
    .add_columns(t.review_round.c.rubric_version_id, t.sample.c.mode)
    .select_from(t.assignment.join(t.review_round).join(t.sample))
    .where(_THIS, t.assignment.c.person_id == bindparam("person"))
    .with_for_update(of=t.assignment)
)
_HISTORY = (
    select(*t.rating.c["criterion_id", "revision", "op_id", "created_at"])
    .where(t.rating.c.assignment_id == bindparam("card"))
    .order_by(t.rating.c.revision)
)
_RATE = insert(t.rating)
_CHANGE = update(t.assignment).where(_THIS)
_published: WeakKeyDictionary[Engine, dict[int, RubricVersion]] = WeakKeyDictionary()


class Op(Model):
    """One key press: a rating on a criterion or, without a criterion, the card's note."""

    id: str = Field(min_length=8, max_length=64)
    card: int = Field(ge=0, lt=2**31)
    criterion: int | None = None
    outcome: Literal["scored", "not_applicable", "skipped"] = "scored"
    value: float | None = None
    note: str = Field(default="", max_length=MAX_NOTE)
    seconds: float | None = Field(default=None, ge=0)
    age: float = Field(default=0, ge=0, le=10**9)
    """Seconds since the key was pressed, by the browser's own clock."""


@dataclass(frozen=True)
class Receipt:
    saved: list[str] = field(default_factory=list)
    rejected: dict[str, str] = field(default_factory=dict)
    """Why each of these can never be saved, so that the browser stops sending it."""
    kept: list[str] = field(default_factory=list)
    """Safe in the inbox. The browser goes on sending them, to learn when they are saved."""


@contextmanager
def saving(
    db: Database, person_id: int, ops: Sequence[dict[str, Any]]
) -> Iterator[tuple[Connection, Receipt]]:
    """Store key presses, or keep them in the inbox while a long change has the database.

    The receipt holds once the block has ended. Only read in it.
    """
    with explained(), ExitStack() as stack:
        try:
            conn = stack.enter_context(after_inbox(db, PATIENCE) if ops else db.read())
        except Busy:
            conn = stack.enter_context(db.read())
            yield conn, _keep(db, conn, person_id, ops)
        else:
            yield conn, _store(conn, person_id, ops)


def empty_inbox(db: Database) -> None:
    """Store what waits in the inbox, unless the database is still busy. Its tab may have closed."""
    with suppress(Busy):
        store_inbox(db, patience=0)


def store_inbox(db: Database, patience: float = BUSY_SECONDS) -> None:
    """It writes nothing when nothing waits, so it works on a full disk too."""
    if anything_waits(db):
        with after_inbox(db, patience):
            pass


def anything_waits(db: Database) -> bool:
    with explained():
        return db.inbox is not None and not db.inbox.is_empty()


@contextmanager
def after_inbox(db: Database, patience: float = BUSY_SECONDS) -> Iterator[Connection]:
    """A write transaction that begins with the inbox empty, and so with every acknowledged rating stored.

    An inbox row may be stored twice, but then never after a newer key press.
    """
    while True:
        with db.write(patience) as conn:
            if not (db.inbox and (waiting := db.inbox.waiting())):
                yield conn
                return
            uid = conn.scalar(_UID)
            for each in waiting:
                if each.workspace == uid:  # else the file was replaced, and its ids mean other items
                    with suppress(IntegrityError):  # an id used twice must not hold up everyone's saves
                        _store(conn, each.person_id, [each.op])
        with explained():
            db.inbox.remove(waiting)


def _keep(db: Database, conn: Connection, person_id: int, ops: Sequence[dict[str, Any]]) -> Receipt:
    assert db.inbox
    receipt, parsed = Receipt(), []
    for sent in ops:
        try:
            parsed.append(Op.parse(sent).model_dump())
        except ReviewkitError as error:
            receipt.rejected[str(sent.get("id"))] = str(error)
    db.inbox.add(conn.execute(_UID).scalar_one(), person_id, parsed)
    receipt.kept.extend(op["id"] for op in parsed)
    return receipt


def _store(conn: Connection, person_id: int, ops: Sequence[dict[str, Any]]) -> Receipt:
    """In order. Sending one again changes nothing, and a bad one spoils no other."""
    receipt = Receipt()
    for sent in ops:
        try:
            op = Op.parse(sent)
            assignment = conn.execute(_ASSIGNMENT, {"card": op.card, "person": person_id}).first()
            if assignment is None:
                raise NotFound(NOT_YOURS)
            store = _note if op.criterion is None else _rate
            store(conn, op, assignment, pressed_at=now() - timedelta(seconds=op.age))
            receipt.saved.append(op.id)
        except ReviewkitError as error:
            receipt.rejected[str(sent.get("id"))] = str(error)
    return receipt


def published_version(conn: Connection, version_id: int) -> RubricVersion:
    """A round's rubric version never changes, so it is read once."""
    kept = _published.setdefault(conn.engine, {})
    if version_id not in kept:
        kept[version_id] = load_version(conn, version_id)
    return kept[version_id]


def _note(conn: Connection, op: Op, assignment: AnyRow, pressed_at: datetime) -> None:
    if assignment.noted_at and assignment.noted_at - pressed_at > _STALE:
        raise Conflict("You have changed that item's note since, elsewhere. The later note stands.")
    conn.execute(_CHANGE, {"card": op.card, "note": op.note.replace("\0", ""), "noted_at": pressed_at})


def _rate(conn: Connection, op: Op, assignment: AnyRow, pressed_at: datetime) -> None:
    history = conn.execute(_HISTORY, {"card": op.card}).all()
    if any(row.op_id == op.id for row in history):
        return
    version = published_version(conn, assignment.rubric_version_id)
    disputed = assignment.earlier if assignment.purpose == "adjudicate" else None
    asked = {c.id: c for c in version.criteria_for(assignment.mode) if not disputed or str(c.id) in disputed}
    _check(op, asked.get(op.criterion or 0))
    latest = {row.criterion_id: row for row in history}
    last = latest.get(op.criterion)
    if last and last.created_at - pressed_at > _STALE:
        raise Conflict("You have rated that item again since, elsewhere. The later rating stands.")
    rating = {
        "subject_id": assignment.subject_id,
        "criterion_id": op.criterion,
        "assignment_id": op.card,
        "revision": last.revision + 1 if last else 1,
        "outcome": op.outcome,
        "value": turned(op.value, assignment.shown),
        "op_id": op.id,
        "seconds": op.seconds,
        "created_at": pressed_at,
    }
    conn.execute(_RATE, rating)
    if not assignment.done and {op.criterion, *latest} >= asked.keys():
        conn.execute(_CHANGE, {"card": op.card, "done": True})


def _check(op: Op, published: PublishedCriterion | None) -> None:
    if published is None:
        raise ReviewkitError("That criterion is not asked about this item.")
    criterion = published.criterion
    if op.value not in (criterion.scale.values if op.outcome == "scored" else [None]):
        raise ReviewkitError(f"That is not a level of “{criterion.name}”.")
    if op.outcome == "not_applicable" and not criterion.allow_not_applicable:
        raise ReviewkitError(f"“{criterion.name}” always applies.")
