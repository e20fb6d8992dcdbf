"""A reviewer's side of a round: their queues, the cards in them, and saving what they say.

Blinding happens here. A card holds no system name, metadata or judge's score, and nothing that marks a gold
item. Colleagues' ratings appear, without names, only on a dispute and on a practice item that is finished.
A pair's values are in the reviewer's terms: positive for the answer shown first.
"""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, bindparam, case, func, select, union_all

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.domain.errors import Forbidden, NotFound
from reviewkit.domain.items import Item, blinded
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Rating, turned
from reviewkit.domain.rubric import Evidence, Mode
from reviewkit.services.context import Context, needs
from reviewkit.services.keypresses import NOT_YOURS, Receipt, published_version, saving
from reviewkit.services.rubrics import PublishedCriterion
from reviewkit.services.subjects import load_subjects

AHEAD = 40
AROUND = 5
# New cards are read in batches, once the browser is down to this many.
_RESERVE = 25
_OTHER_WAY = " (They saw the two answers the other way round.)"

_own = t.assignment.c
HELD = _own.done | ~_own.passed_on
"""An assignment is its reviewer's until it is given to someone else, and again if they finish it anyway."""
_IN_QUEUE = {
    "review": _own.purpose != "adjudicate",
    "adjudicate": (_own.purpose == "adjudicate") & _own.earlier.is_not(None),  # not an imported ruling
}
_COUNTS = func.count().label("total"), func.count(case((_own.done, 1))).label("done")
_CARDS = select(t.assignment).where(_own.id.in_(bindparam("cards", expanding=True)))
_RATINGS = (
    select(*t.rating.c["assignment_id", "criterion_id", "outcome", "value"])
    .where(t.rating.c.assignment_id.in_(bindparam("cards", expanding=True)))
    .order_by(t.rating.c.revision)
)


@dataclass(frozen=True)
class Queue:
    round_id: int
    purpose: str
    """`review`, which takes in practice and gold items, or `adjudicate`."""
    dataset: str
    round: str
    mode: Mode
    total: int
    done: int

    @property
    def name(self) -> str:
        return f"{self.dataset}: {self.round}"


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
    practice: bool
    earlier: dict[int, list[Rating]]
    """By criterion id: the sides of a dispute, or the right answer once a practice item is finished."""


@dataclass(frozen=True)
class Window:
    cards: list[Card]
    """Those that the browser lacks, or must redraw."""
    done: int
    total: int
    finished: list[int]
    """The cards near the position that are stored whole, perhaps by another tab."""


class _Statements(NamedTuple):
    counts: Executable
    first: Executable
    near: Executable


@needs(Permission.RATE)
def queues(ctx: Context) -> list[Queue]:
    """This person's open rounds, and their disputes in any round: unfinished first, the newest on top."""
    round_ = t.review_round.c
    columns = (round_.id, t.dataset.c.name, round_.name, t.sample.c.mode)
    query = (
        select(*columns, *_COUNTS)
        .select_from(t.assignment.join(t.review_round).join(t.sample).join(t.dataset))
        .where(_own.person_id == ctx.person_id, HELD)
        .group_by(*columns)
    )
    queries = {"review": query.where(round_.origin == "app", ~round_.closed)}
    if ctx.may(Permission.EDIT):
        queries["adjudicate"] = query
    with ctx.db.read() as conn:
        found = [
            Queue(row.id, purpose, *row[1:])
            for purpose, each in queries.items()
            for row in conn.execute(each.where(_IN_QUEUE[purpose]))
        ]
    return sorted(found, key=lambda queue: (queue.done == queue.total, -queue.round_id))


@needs(Permission.RATE)
def form(ctx: Context, queue: Queue | None) -> Form:
    mine = select(t.review_round.c.rubric_version_id, t.sample.c.mode)
    mine = mine.select_from(t.assignment.join(t.review_round).join(t.sample)).where(
        _own.person_id == ctx.person_id
    )
    with ctx.db.read() as conn:
        outbox = f"{conn.scalar(select(t.workspace.c.uid))}:{ctx.person_id}"
        if queue is None:
            return Form("", (), outbox)
        if (round_ := conn.execute(mine.where(_own.round_id == queue.round_id).limit(1)).first()) is None:
            raise NotFound(NOT_YOURS)
        version = published_version(conn, round_.rubric_version_id)
    return Form(version.rubric.instructions, version.criteria_for(round_.mode), outbox)


@needs(Permission.RATE)
def window(ctx: Context, queue: Queue, position: int | None = None, have: Collection[int] = ()) -> Window:
    """The cards that the reviewer may want next from this position (by default their first unfinished)."""
    _check_adjudicator(ctx, queue)
    with ctx.db.read() as conn:
        return _window(conn, ctx, queue, position, have, ())


@needs(Permission.RATE)
def submit(ctx: Context, ops: Sequence[dict[str, Any]]) -> Receipt:
    """Store key presses in order. Sending one again changes nothing, and a bad one spoils no other."""
    with saving(ctx.db, ctx.person_id, ops) as (_, receipt):
        return receipt


@needs(Permission.RATE)
def exchange(
    ctx: Context, queue: Queue, ops: Sequence[dict[str, Any]], position: int | None, have: Collection[int]
) -> tuple[Receipt, Window]:
    """`submit` and then `window`, in the one transaction that a key press costs."""
    _check_adjudicator(ctx, queue)
    with saving(ctx.db, ctx.person_id, ops) as (conn, receipt):
        refused = [op.get("card") for op in ops if str(op.get("id")) in receipt.rejected]
        return receipt, _window(conn, ctx, queue, position, have, refused)


def _check_adjudicator(ctx: Context, queue: Queue) -> None:
    if queue.purpose == "adjudicate" and not ctx.may(Permission.EDIT):
        raise Forbidden("Only a lead may adjudicate. Ask an admin for the role.")


@functools.cache
def _statements(purpose: str) -> _Statements:
    mine = (
        _own.person_id == bindparam("person"),
        _own.round_id == bindparam("round"),
        _IN_QUEUE[purpose],
        HELD,
    )
    cards = select(*_own["id", "position", "done", "purpose"]).where(*mine)
    unfinished = cards.where(~_own.done).order_by(_own.position).limit(AHEAD)
    onward = _own.position >= bindparam("position")
    parts = (
        unfinished.where(onward),
        cards.where(onward).order_by(_own.position).limit(AROUND),
        cards.where(~onward).order_by(_own.position.desc()).limit(AROUND),
    )
    return _Statements(
        counts=select(*_COUNTS, func.max(_own.position)).where(*mine),
        first=unfinished,
        near=union_all(*(select(part.subquery()) for part in parts)),
    )


def _window(
    conn: Connection,
    ctx: Context,
    queue: Queue,
    position: int | None,
    have: Collection[int],
    redraw: Collection[Any],
) -> Window:
    statements, mine = _statements(queue.purpose), {"person": ctx.person_id, "round": queue.round_id}
    total, done, last = conn.execute(statements.counts, mine).one()
    if position is None:
        first = conn.execute(statements.first, mine).first()
        position = first.position if first else last or 0
    near = conn.execute(statements.near, mine | {"position": position}).all()
    waiting = sorted({(at, card) for card, at, finished, _ in near if at >= position and not finished})
    upcoming = [card for _, card in waiting]
    if len(upcoming) < min(AHEAD, total - done):  # past the end, the card goes round again
        upcoming = list(dict.fromkeys([*upcoming, *conn.scalars(statements.first, mine)]))[:AHEAD]
    later = set(upcoming[_RESERVE:])
    wanted = [card for card in dict.fromkeys([*upcoming, *(row[0] for row in near)]) if card not in have]
    if later.issuperset(wanted):
        wanted = []
    wanted += [card for card, _, finished, why in near if card in redraw or (finished and why == "practice")]
    cards = _cards(conn, list(dict.fromkeys(wanted)), have) if wanted else []
    return Window(cards, done, total, [card for card, _, finished, _ in near if finished])


def _cards(conn: Connection, ids: list[int], have: Collection[int]) -> list[Card]:
    rows = {row.id: row for row in conn.execute(_CARDS, {"cards": ids})}
    ratings: dict[int, dict[int, Rating]] = {card_id: {} for card_id in rows}
    for card_id, criterion_id, outcome, value in conn.execute(_RATINGS, {"cards": ids}):
        row = rows[card_id]
        # A dispute that its adjudicator skipped, and has taken up again, starts blank.
        if row.done or row.purpose != "adjudicate" or outcome != "skipped":
            ratings[card_id][criterion_id] = Rating(outcome, turned(value, row.shown))
    subjects = load_subjects(conn, [row.subject_id for row in rows.values() if row.id not in have])
    cards = []
    for row in (rows[card_id] for card_id in ids if card_id in rows):
        subject = subjects.get(row.subject_id)
        item = blinded(subject.item, swapped=row.shown == "BA") if subject else None
        practice = row.purpose == "practice"
        cards.append(Card(row.id, row.position, row.note, ratings[row.id], item, practice, _earlier(row)))
    return cards


def _earlier(row: AnyRow) -> dict[int, list[Rating]]:
    if row.purpose == "adjudicate" or (row.purpose == "practice" and row.done):
        return {int(key): as_shown(said, row.shown) for key, said in row.earlier.items()}
    return {}


def as_shown(said: list[dict[str, Any]], shown: str) -> list[Rating]:
    """Others' ratings for someone who sees a pair in this order. Their notes may speak of left and right."""
    return [
        Rating(
            each["outcome"],
            turned(each["value"], shown),
            note=each["note"] and each["note"] + _OTHER_WAY * (each["shown"] != shown),
        )
        for each in said
    ]
