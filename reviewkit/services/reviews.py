"""A reviewer's side of a round: their queues, the cards in them, and saving what they say.

Blinding happens here. A card holds no system name, metadata, judge's score or colleague's rating, and a
pair's values are in the reviewer's terms: positive for the answer shown first.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, case, func, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.items import Item, blinded
from reviewkit.domain.model import Model
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Rating, turned
from reviewkit.domain.rubric import Evidence, Mode
from reviewkit.services.context import Context, add, needs
from reviewkit.services.rubrics import PublishedCriterion, load_version
from reviewkit.services.subjects import load_subjects

AHEAD = 40
AROUND = 5
MAX_NOTE = 20_000
# Delays on the network never reorder key presses by this much.
_STALE = timedelta(minutes=1)


@dataclass(frozen=True)
class Queue:
    round_id: int
    purpose: str
    name: str
    mode: Mode
    rubric_version_id: int
    total: int
    done: int


@dataclass(frozen=True)
class Form:
    instructions: str
    criteria: tuple[PublishedCriterion, ...]
    outbox: str
    """Names this person's unsent ratings for this workspace in the browser."""

    @property
    def evidence(self) -> set[Evidence]:
        return {part for each in self.criteria for part in each.criterion.evidence}


@dataclass(frozen=True)
class Card:
    id: int
    position: int
    note: str
    ratings: dict[int, Rating]
    """The reviewer's own, by criterion id."""
    item: Item | None
    """None when the browser already has it."""


@dataclass(frozen=True)
class Window:
    cards: list[Card]
    done: int
    total: int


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


@needs(Permission.RATE)
def queues(ctx: Context) -> list[Queue]:
    """This person's open rounds: unfinished ones first, the newest on top."""
    own, round_ = t.assignment.c, t.review_round.c
    columns = (
        round_.id,
        own.purpose,
        round_.name,
        t.sample.c.mode,
        round_.rubric_version_id,
        t.dataset.c.name.label("dataset"),
    )
    query = (
        select(*columns, func.count().label("total"), func.count(case((own.done, 1))).label("done"))
        .select_from(t.assignment.join(t.review_round).join(t.sample).join(t.dataset))
        .where(own.person_id == ctx.person_id, round_.origin == "app", ~round_.closed)
        .group_by(*columns)
    )
    with ctx.db.read() as conn:
        found = [
            Queue(r.id, r.purpose, f"{r.dataset}: {r.name}", r.mode, r.rubric_version_id, r.total, r.done)
            for r in conn.execute(query)
        ]
    return sorted(found, key=lambda queue: (queue.done == queue.total, -queue.round_id))


@needs(Permission.RATE)
def form(ctx: Context, queue: Queue) -> Form:
    with ctx.db.read() as conn:
        mine = select(t.assignment.c.id).filter_by(person_id=ctx.person_id, round_id=queue.round_id)
        first = _assignment(conn, ctx, conn.scalar(mine.limit(1)) or 0)
        version = load_version(conn, first.rubric_version_id)
        workspace = conn.scalar(select(t.workspace.c.uid))
    return Form(version.rubric.instructions, version.criteria_for(first.mode), f"{workspace}:{ctx.person_id}")


@needs(Permission.RATE)
def window(ctx: Context, queue: Queue, position: int | None = None, have: Collection[int] = ()) -> Window:
    """The cards that the reviewer may want next from this position (by default their first unfinished)."""
    own = t.assignment.c
    mine = (own.person_id == ctx.person_id, own.round_id == queue.round_id, own.purpose == queue.purpose)
    cards = select(*own["id", "position", "subject_id", "shown", "note"]).where(*mine)
    unfinished = cards.where(~own.done).order_by(own.position)
    with ctx.db.read() as conn:
        counts = select(func.count(), func.count(case((own.done, 1))), func.max(own.position))
        total, done, last = conn.execute(counts.where(*mine)).one()
        if position is None:
            position = conn.scalar(unfinished.with_only_columns(own.position).limit(1)) or last or 0
        rows = list(conn.execute(unfinished.where(own.position >= position).limit(AHEAD)))
        if len(rows) < min(AHEAD, total - done):
            rows += conn.execute(unfinished.limit(AHEAD - len(rows)))
        rows += conn.execute(cards.where(own.position >= position).order_by(own.position).limit(AROUND))
        rows += conn.execute(cards.where(own.position < position).order_by(own.position.desc()).limit(AROUND))
        return Window(_cards(conn, {row.id: row for row in rows}, have), done, total)


@needs(Permission.RATE)
def submit(ctx: Context, ops: Sequence[dict[str, Any]]) -> Receipt:
    """Store key presses in order. Sending one again changes nothing, and a bad one spoils no other."""
    receipt = Receipt()
    criteria: dict[int, dict[int, PublishedCriterion]] = {}
    with ctx.db.write() as conn:
        for sent in ops:
            try:
                op = Op.parse(sent)
                assignment = _assignment(conn, ctx, op.card, lock=True)
                if assignment.round_id not in criteria:
                    version = load_version(conn, assignment.rubric_version_id)
                    criteria[assignment.round_id] = {
                        each.id: each for each in version.criteria_for(assignment.mode)
                    }
                _apply(conn, op, assignment, criteria[assignment.round_id])
                receipt.saved.append(op.id)
            except ReviewkitError as error:
                receipt.rejected[str(sent.get("id"))] = str(error)
    return receipt


def _assignment(conn: Connection, ctx: Context, assignment_id: int, *, lock: bool = False) -> AnyRow:
    query = select(t.assignment, t.review_round.c.rubric_version_id, t.sample.c.mode)
    query = query.select_from(t.assignment.join(t.review_round).join(t.sample))
    query = query.where(t.assignment.c.id == assignment_id, t.assignment.c.person_id == ctx.person_id)
    row = conn.execute(query.with_for_update(of=t.assignment) if lock else query).first()
    if row is None:
        raise NotFound("That item is not assigned to you, or its dataset was deleted.")
    return row


def _apply(conn: Connection, op: Op, assignment: AnyRow, criteria: dict[int, PublishedCriterion]) -> None:
    this = update(t.assignment).filter_by(id=assignment.id)
    if op.criterion is None:
        conn.execute(this.values(note=op.note.replace("\0", "")))
        return
    columns = t.rating.c["criterion_id", "revision", "op_id", "created_at"]
    earlier = conn.execute(
        select(*columns).filter_by(assignment_id=assignment.id).order_by(t.rating.c.id)
    ).all()
    if any(row.op_id == op.id for row in earlier):
        return
    _check(op, criteria.get(op.criterion))
    pressed_at = now() - timedelta(seconds=op.age)
    last = {row.criterion_id: row for row in earlier}.get(op.criterion)
    if last and last.created_at - pressed_at > _STALE:
        raise Conflict("You have rated that item again since, elsewhere. The later rating stands.")
    add(
        conn,
        t.rating,
        subject_id=assignment.subject_id,
        criterion_id=op.criterion,
        assignment_id=assignment.id,
        revision=last.revision + 1 if last else 1,
        outcome=op.outcome,
        value=turned(op.value, assignment.shown),
        op_id=op.id,
        seconds=op.seconds,
        created_at=pressed_at,
    )
    if not assignment.done and {op.criterion, *(row.criterion_id for row in earlier)} >= criteria.keys():
        conn.execute(this.values(done=True))


def _check(op: Op, published: PublishedCriterion | None) -> None:
    if published is None:
        raise ReviewkitError("That criterion is not part of this round.")
    criterion = published.criterion
    if op.value not in (criterion.scale.values if op.outcome == "scored" else [None]):
        raise ReviewkitError(f"That is not a level of “{criterion.name}”.")
    if op.outcome == "not_applicable" and not criterion.allow_not_applicable:
        raise ReviewkitError(f"“{criterion.name}” always applies.")


def _cards(conn: Connection, rows: dict[int, AnyRow], have: Collection[int]) -> list[Card]:
    query = select(*t.rating.c["assignment_id", "criterion_id", "outcome", "value"])
    ratings: dict[int, dict[int, Rating]] = {card_id: {} for card_id in rows}
    for card_id, criterion_id, outcome, value in conn.execute(
        query.where(t.rating.c.assignment_id.in_(rows)).order_by(t.rating.c.id)
    ):
        ratings[card_id][criterion_id] = Rating(outcome, turned(value, rows[card_id].shown))
    subjects = load_subjects(conn, [row.subject_id for row in rows.values() if row.id not in have])
    cards = []
    for row in rows.values():
        subject = subjects.get(row.subject_id)
        item = blinded(subject.item, swapped=row.shown == "BA") if subject else None
        cards.append(Card(row.id, row.position, row.note, ratings[row.id], item))
    return cards
