"""Rounds: a sample, a rubric version, and the people who rate it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, exists, func, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import insert_frame
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.samples import Design
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.known_answers import choose_known
from reviewkit.services.people import load_reviewers
from reviewkit.services.rubrics import usable_criteria
from reviewkit.services.samples import draw_sample, member_ids, refuse_sealed_groups
from reviewkit.stats.sampling import balanced_orders, share_out

_own, _later = t.assignment.c, t.rating.alias()
SKIPPED = _own.id.in_(
    select(t.rating.c.assignment_id).where(
        t.rating.c.outcome == "skipped",
        ~exists().where(
            _later.c.assignment_id == t.rating.c.assignment_id,
            _later.c.criterion_id == t.rating.c.criterion_id,
            _later.c.revision > t.rating.c.revision,
        ),
        t.rating.c.assignment_id.is_not(None),
    )
)
"""An assignment whose last word on some criterion is a skip."""


@dataclass(frozen=True)
class Plan:
    """Who rates, and on what."""

    rubric_version_id: int
    reviewer_ids: Sequence[int]
    ratings_per_item: int = 1
    name: str = ""
    practice: int = 0
    """Items with a known answer that each reviewer starts with, and gets feedback on."""
    gold: int = 0
    """Items with a known answer that are hidden among each reviewer's own."""


@dataclass(frozen=True)
class Round:
    id: int
    name: str
    dataset_id: int
    sample_id: int
    sample: str
    sealed: bool
    rubric_version_id: int
    origin: str
    ratings_per_item: int
    closed: bool
    created_at: datetime
    assigned: int
    done: int


@needs(Permission.READ)
def list_rounds(ctx: Context, dataset_id: int | None = None) -> list[Round]:
    """Newest first."""
    with ctx.db.read() as conn:
        return load_rounds(conn, *([t.sample.c.dataset_id == dataset_id] if dataset_id else []))


@needs(Permission.READ)
def find(ctx: Context, dataset_id: int, name: str) -> Round:
    rounds = {each.name: each for each in list_rounds(ctx, dataset_id)}
    if name not in rounds:
        raise NotFound(
            f"This dataset has no round called “{name}”. Rounds: {', '.join(rounds) or 'none yet'}."
        )
    return rounds[name]


@needs(Permission.EDIT)
def start(ctx: Context, dataset_id: int, sample: Design | int, plan: Plan, *, seal: int = 0) -> Round:
    """Start a round on a new sample, or on the earlier sample with this id.

    With `seal`, that many subjects are first set aside as a sealed sample for sign-off.
    """
    with ctx.db.write() as conn:
        if seal and isinstance(sample, Design):
            draw_sample(conn, ctx, dataset_id, sample.changed(size=seal, sealed=True))
        sample_id = sample if isinstance(sample, int) else draw_sample(conn, ctx, dataset_id, sample).id
        return start_round(conn, ctx, sample_id, plan)


@needs(Permission.EDIT)
def set_closed(ctx: Context, round_id: int, closed: bool) -> None:
    """A closed round leaves the reviewers' queues. Its ratings still count."""
    with ctx.db.write() as conn:
        name = fetch(conn, t.review_round, round_id).name
        conn.execute(update(t.review_round).filter_by(id=round_id).values(closed=closed))
        audit(conn, ctx, "round.close" if closed else "round.reopen", name)


@needs(Permission.READ)
def progress(ctx: Context, round_id: int) -> pd.DataFrame:
    """By `reviewer`: `assigned`, `done`, `skipped` (not passed on), and besides `practice` and `gold`."""
    with ctx.db.read() as conn:
        held, done = _count(conn, round_id)
        skips = select(_own.person_id).where(SKIPPED, _own.round_id + 0 == round_id, _own.purpose == "review")
        skipped = Counter(conn.scalars(skips.where(_own.done, ~_own.passed_on)))
        people = {person_id for person_id, purpose in held if purpose != "adjudicate"}
        names = conn.execute(
            select(*t.person.c["id", "name"]).where(t.person.c.id.in_(people)).order_by("name")
        )
        rows = [
            (
                name,
                held[who, "review"],
                done[who, "review"],
                skipped[who],
                held[who, "practice"],
                held[who, "gold"],
            )
            for who, name in names
        ]
    return pd.DataFrame(rows, columns=["reviewer", "assigned", "done", "skipped", "practice", "gold"])


def start_round(conn: Connection, ctx: Context, sample_id: int, plan: Plan) -> Round:
    sample = fetch(conn, t.sample, sample_id)
    fetch(conn, t.dataset, sample.dataset_id, lock=True)
    usable_criteria(conn, plan.rubric_version_id, sample.mode)
    subject_ids = member_ids(conn, sample_id)
    catalogue = load_catalogue(conn, sample.dataset_id)
    if not subject_ids or not catalogue.of(sample.mode)["has_content"].reindex(subject_ids).all():
        raise ReviewkitError(f"“{sample.name}” has items without text. Import their answers first.")
    if not sample.sealed:
        refuse_sealed_groups(conn, sample.dataset_id, subject_ids)
    round_id = add_round(conn, ctx, sample_id, plan)
    assign(conn, round_id, subject_ids, plan)
    [started] = load_rounds(conn, t.review_round.c.id == round_id)
    audit(conn, ctx, "round.start", started.name, sample=sample.name, assigned=started.assigned)
    return started


def add_round(conn: Connection, ctx: Context, sample_id: int, plan: Plan, origin: str = "app") -> int:
    """A round with no assignments yet, under a name that is new in its dataset."""
    dataset_id = fetch(conn, t.sample, sample_id).dataset_id
    taken = set(conn.scalars(select(t.review_round.c.name).join(t.sample).filter_by(dataset_id=dataset_id)))
    name = stem = plan.name.strip() or f"Round {len(taken) + 1}"
    for number in range(2, len(taken) + 2):
        name = f"{stem} ({number})" if name in taken else name
    return add(
        conn,
        t.review_round,
        sample_id=sample_id,
        rubric_version_id=plan.rubric_version_id,
        name=name,
        origin=origin,
        ratings_per_item=plan.ratings_per_item,
        author_id=ctx.person_id,
    )


def assign(conn: Connection, round_id: int, subject_ids: Sequence[int], plan: Plan) -> None:
    """Give out every subject now, after any already in the round, so that no two people can race for one."""
    people = check_reviewers(conn, plan.reviewer_ids)
    if not 1 <= plan.ratings_per_item <= len(people):
        raise ReviewkitError(
            f"Ratings per item must be from 1 to the number of reviewers ({len(people)}), "
            f"not {plan.ratings_per_item}."
        )
    seed = round_id + _last_position(conn, round_id)
    chosen = share_out(len(subject_ids), len(people), plan.ratings_per_item, seed)
    rows = pd.DataFrame(
        {
            "subject_id": np.repeat(subject_ids, plan.ratings_per_item),
            "person_id": np.array(people)[chosen.ravel()],
        }
    ).assign(purpose="review")
    if plan.practice or plan.gold:
        known = choose_known(conn, round_id, people, plan.practice, plan.gold)
        rows = pd.concat([rows.assign(place=np.linspace(0, 1, len(rows))), known], ignore_index=True)
        rows = rows.sort_values("place").drop(columns="place")
    enqueue(conn, round_id, rows)


def enqueue(conn: Connection, round_id: int, rows: pd.DataFrame) -> None:
    """Add assignments at the end of people's queues: subject_id, person_id, purpose and perhaps earlier."""
    # Each person's ids and positions run without gaps, so neither can give a gold item away.
    rows = rows.sort_values("person_id", kind="stable", ignore_index=True)
    last = _last_position(conn, round_id)
    shown = np.full(len(rows), "AB")
    if fetch(conn, t.sample, fetch(conn, t.review_round, round_id).sample_id).mode == "pair":
        rng = np.random.default_rng([round_id, last])
        for own in rows.groupby(["person_id", "purpose"]).indices.values():
            shown[own] = balanced_orders(len(own), rng)
    position = rows.groupby("person_id").cumcount() + last + 1
    insert_frame(
        conn, t.assignment, rows.assign(round_id=round_id, position=position, shown=shown, done=False)
    )


def check_reviewers(conn: Connection, person_ids: Sequence[int]) -> list[int]:
    people = list(dict.fromkeys(person_ids))
    if not people or not set(people) <= {person.id for person in load_reviewers(conn)}:
        raise ReviewkitError("Choose at least one reviewer, and only people who may rate.")
    return people


def _last_position(conn: Connection, round_id: int) -> int:
    return conn.scalar(select(func.max(t.assignment.c.position)).filter_by(round_id=round_id)) or 0


def load_rounds(conn: Connection, *conditions: ColumnElement[bool]) -> list[Round]:
    own = t.review_round.c
    query = select(
        *own[
            "id",
            "name",
            "sample_id",
            "rubric_version_id",
            "origin",
            "ratings_per_item",
            "closed",
            "created_at",
        ],
        *t.sample.c["dataset_id", "sealed"],
        t.sample.c.name.label("sample"),
    )
    query = query.join_from(t.review_round, t.sample).where(*conditions).order_by(own.id.desc())
    found = []
    for row in conn.execute(query).mappings().all():
        assigned, done = (
            sum(number for (_, purpose), number in counts.items() if purpose == "review")
            for counts in _count(conn, row["id"])
        )
        found.append(Round(**row, assigned=assigned, done=done))
    return found


def _count(conn: Connection, round_id: int) -> tuple[Counter[tuple[int, str]], Counter[tuple[int, str]]]:
    """By person id and purpose, the assignments that are held and those that are done.

    Each is what is left of the whole, since that way the indexes alone give the answer.
    """
    query = select(_own.person_id, _own.purpose, func.count()).filter_by(round_id=round_id)
    query = query.group_by(_own.person_id, _own.purpose)
    given, waiting, passed_on = (
        Counter({(person_id, purpose): number for person_id, purpose, number in conn.execute(each)})
        for each in (query, query.where(~_own.done), query.where(~_own.done, _own.passed_on))
    )
    return given - passed_on, given - waiting
