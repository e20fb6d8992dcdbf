"""Giving items to other reviewers: an absent one's, or those that somebody skipped."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, batches
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.formats.cells import count
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.people import load_reviewers
from reviewkit.services.rounds import SKIPPED, check_reviewers, enqueue

_own = t.assignment.c


@dataclass(frozen=True)
class Reassigned:
    moved: int
    stuck: int
    """Left where they were, because each possible taker already has them."""

    def __str__(self) -> str:
        stuck = f" {self.stuck:,} stayed: the others have those already. Name a new reviewer to take them."
        return f"Passed on {count(self.moved, 'item')}." + stuck * bool(self.stuck)


@needs(Permission.EDIT)
def reassign(ctx: Context, round_id: int, absent: str | None, to: Sequence[int] = ()) -> Reassigned:
    """Pass on this reviewer's unfinished items or, with None, everyone's skipped ones.

    They go to whoever of `to` has least left; by default that is the round's other reviewers. A rating that
    the first reviewer still sends is kept as theirs.
    """
    with ctx.db.write() as conn:
        round_ = fetch(conn, t.review_round, round_id, lock=True)
        if round_.origin != "app" or round_.closed:
            raise ReviewkitError(f"“{round_.name}” is not open for rating, so its items cannot be passed on.")
        columns = _own["id", "person_id", "subject_id", "purpose", "done", "passed_on"]
        held = conn.execute(select(*columns).filter_by(round_id=round_id)).all()
        absent_id = None if absent is None else conn.scalar(select(t.person.c.id).filter_by(name=absent))
        if absent is not None and absent_id not in {row.person_id for row in held}:
            raise NotFound(f"“{absent}” is not a reviewer in “{round_.name}”.")
        which = SKIPPED & _own.done if absent is None else (_own.person_id == absent_id) & ~_own.done
        query = select(*columns).where(_own.round_id == round_id, _own.purpose != "adjudicate")
        leaving = conn.execute(query.where(which, ~_own.passed_on).order_by(_own.position)).all()
        takers = [
            each for each in (check_reviewers(conn, to) if to else _present(conn, held)) if each != absent_id
        ]
        reviews = [row for row in leaving if row.purpose == "review"]
        moves = _share(reviews, takers, held, _holders(conn, held))
        for some in batches([row.id for row in leaving if row.id in moves or row.purpose != "review"]):
            conn.execute(update(t.assignment).where(_own.id.in_(some)).values(passed_on=True))
        if moves:
            rows = pd.DataFrame(moves.values(), columns=["subject_id", "person_id"])
            enqueue(conn, round_id, rows.assign(purpose="review"))
            audit(conn, ctx, "round.reassign", round_.name, absent=absent, items=len(moves))
    return Reassigned(len(moves), len(reviews) - len(moves))


def _present(conn: Connection, held: Sequence[AnyRow]) -> list[int]:
    """The round's reviewers who may still rate, and have not been found absent."""
    reviews = [row for row in held if row.purpose == "review"]
    here = {row.person_id for row in reviews} - {
        row.person_id for row in reviews if row.passed_on and not row.done
    }
    return [person.id for person in load_reviewers(conn) if person.id in here]


def _holders(conn: Connection, held: Sequence[AnyRow]) -> dict[int, set[int]]:
    """By subject: who has had it in this round, or in any round together with its right answer."""
    holders = defaultdict(set)
    known = select(_own.person_id, _own.subject_id).where(_own.purpose.in_(["practice", "gold"]))
    for row in [*held, *conn.execute(known)]:
        holders[row.subject_id].add(row.person_id)
    return holders


def _share(
    leaving: list[AnyRow], takers: list[int], held: Sequence[AnyRow], holders: dict[int, set[int]]
) -> dict[int, tuple[int, int]]:
    """By the old assignment's id, its subject and its new reviewer."""
    left = Counter(row.person_id for row in held if not (row.done or row.passed_on))
    moves = {}
    for row in leaving:
        has_it = holders[row.subject_id]
        if free := [each for each in takers if each not in has_it]:
            taker = min(free, key=left.__getitem__)
            left[taker] += 1
            has_it.add(taker)
            moves[row.id] = row.subject_id, taker
    return moves
