"""Disputes: items on which a round's reviewers differ.

Each goes to one lead, whose ruling is the reference.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, batches
from reviewkit.db.tables.base import to_json
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.domain.items import Item
from reviewkit.domain.permissions import Permission, allows
from reviewkit.domain.ratings import Rating
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, audit, fetch, is_team, needs
from reviewkit.services.opinions import Opinions, anonymous, read_round, round_opinions
from reviewkit.services.people import load_reviewers
from reviewkit.services.reviews import as_shown
from reviewkit.services.rounds import enqueue
from reviewkit.services.subjects import load_subjects

BATCH = 50
_own = t.assignment.c
_UNFINISHED = ~_own.done & ~_own.passed_on


@dataclass(frozen=True)
class Docket:
    """A round's unsettled disputes as one lead finds them. Each subject is in one list."""

    free: list[int]
    yours: list[int]
    with_others: list[int]
    for_others: list[int]
    """This lead reviewed them, and another did not."""
    awaiting_reviews: list[int]
    without_text: list[int]


@dataclass(frozen=True)
class Dispute:
    item: Item
    sides: list[Rating]
    """Without names. A pair's values are positive for its first answer."""


@needs(Permission.EDIT)
def docket(ctx: Context, round_id: int) -> Docket:
    with ctx.db.read() as conn:
        return _docket(conn, round_id, ctx.person_id, round_opinions(conn, round_id))


@needs(Permission.EDIT)
def take(
    ctx: Context, round_id: int, limit: int = BATCH, *, over: bool = False, lead_id: int | None = None
) -> int:
    """Put free disputes in a lead's queue, by default your own. Returns how many.

    With `over`, take those that other leads hold and have not settled.
    """
    lead_id = lead_id or ctx.person_id
    with ctx.db.read() as conn:  # the slow part, which must not hold up reviewers' saves
        criteria = round_opinions(conn, round_id)
    with ctx.db.write() as conn:
        if lead_id not in _leads(conn):
            raise ReviewkitError("Only a lead can adjudicate.")
        round_ = fetch(conn, t.review_round, round_id)
        fetch(conn, t.sample, round_.sample_id, lock=True)
        if over:
            rounds = select(t.review_round.c.id).filter_by(sample_id=round_.sample_id)
            theirs = _own.round_id.in_(rounds), _own.purpose == "adjudicate", _own.person_id != lead_id
            conn.execute(update(t.assignment).where(*theirs, _UNFINISHED).values(passed_on=True))
        free = _docket(conn, round_id, lead_id, criteria).free[:limit]
        taken = sum(_give(conn, round_id, lead_id, some) for some in batches(free))
        if taken or over:
            audit(conn, ctx, "round.adjudicate", round_.name, disputes=taken, over=over)
    return taken


@needs(Permission.READ)
def disputes(ctx: Context, round_id: int, criterion_id: int, subject_ids: Sequence[int]) -> list[Dispute]:
    """What the reviewers said of these subjects, but for any that this person has yet to rate."""
    with ctx.db.read() as conn:
        _open_sample(conn, round_id)
        hidden = yet_to_rate(conn, ctx.person_id)
        ids = [int(each) for each in subject_ids if each not in hidden]
        [opinions] = read_round(conn, round_id, ids, criterion_id)
        said, subjects = anonymous(opinions.reviews), load_subjects(conn, ids)
    return [
        Dispute(subjects[each].item, as_shown(said.get(each, []), "AB")) for each in ids if each in subjects
    ]


def yet_to_rate(conn: Connection, person_id: int) -> set[int]:
    """Colleagues' ratings of these subjects must stay hidden from this person."""
    query = select(_own.subject_id).join(t.review_round).where(~t.review_round.c.closed, _UNFINISHED)
    return set(conn.scalars(query.where(_own.person_id == person_id, _own.purpose != "adjudicate")))


def _open_sample(conn: Connection, round_id: int) -> AnyRow:
    sample = fetch(conn, t.sample, fetch(conn, t.review_round, round_id).sample_id)
    if sample.sealed:
        raise Forbidden(
            f"“{sample.name}” is sealed for sign-off, so its disputes are neither shown nor adjudicated."
        )
    return sample


def _docket(conn: Connection, round_id: int, lead_id: int, criteria: list[Opinions]) -> Docket:
    sample = _open_sample(conn, round_id)
    pending = (
        select(_own.subject_id)
        .join(t.review_round)
        .where(t.review_round.c.sample_id == sample.id, _UNFINISHED)
    )
    rulings = pending.where(_own.purpose == "adjudicate")
    reviews = pending.where(_own.round_id == round_id, _own.purpose == "review", ~t.review_round.c.closed)
    catalogue = load_catalogue(conn, sample.dataset_id).of(sample.mode)
    left = {subject for each in criteria for subject in each.unsettled.tolist()}
    lists = {}
    for name, subjects in {
        "without_text": set(catalogue.index[~catalogue["has_content"]]),
        "yours": set(conn.scalars(rulings.where(_own.person_id == lead_id))),
        "with_others": set(conn.scalars(rulings)),
        "awaiting_reviews": {*conn.scalars(reviews), *yet_to_rate(conn, lead_id)},
        "for_others": _better_elsewhere(conn, criteria, lead_id),
    }.items():
        lists[name] = sorted(left & subjects)
        left -= subjects
    return Docket(free=sorted(left), **lists)


def _better_elsewhere(conn: Connection, criteria: list[Opinions], lead_id: int) -> set[int]:
    """In a team, what this lead reviewed while another lead has neither reviewed nor skipped it."""
    if not is_team(conn):
        return set()
    ratings = pd.concat([each.ratings for each in criteria])
    own = pd.concat([each.reviews for each in criteria]).query("source_id == @lead_id")["subject"]
    # The operator holds every role, but is a colleague only if somebody signs in as them.
    signed_in = t.person.c.id.in_(select(t.credential.c.person_id).where(t.credential.c.kind != "link"))
    colleagues = conn.scalars(select(t.person.c.id).where((t.person.c.origin != "operator") | signed_in))
    others = _leads(conn).intersection(colleagues) - {lead_id}
    involved = ratings[ratings["source_id"].isin(others)].groupby("subject")["source_id"].nunique()
    return set(own[own.map(involved).fillna(0) < len(others)].tolist())


def _leads(conn: Connection) -> set[int]:
    return {person.id for person in load_reviewers(conn) if allows(person.roles, Permission.EDIT)}


def _give(conn: Connection, round_id: int, lead_id: int, subject_ids: Sequence[int]) -> int:
    """Returns how many of them were still unsettled."""
    sides: dict[int, dict[str, Any]] = defaultdict(dict)
    for each in read_round(conn, round_id, subject_ids):
        for subject, said in anonymous(each.reviews[each.reviews["subject"].isin(each.unsettled)]).items():
            sides[subject][str(each.criterion_id)] = said
    count = len(sides)
    before = select(_own.id, _own.subject_id).filter_by(
        round_id=round_id, person_id=lead_id, purpose="adjudicate"
    )
    for row in conn.execute(before.where(_own.subject_id.in_(sides))).all():
        again = {"earlier": sides.pop(row.subject_id), "done": False, "passed_on": False}
        conn.execute(update(t.assignment).filter_by(id=row.id).values(again))
    rows = pd.DataFrame({"subject_id": list(sides), "earlier": [to_json(each) for each in sides.values()]})
    enqueue(conn, round_id, rows.assign(person_id=lead_id, purpose="adjudicate"))
    return count
