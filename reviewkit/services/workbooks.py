"""A reviewer's share of a round as an Excel workbook, out and back."""

from dataclasses import asdict
from hashlib import blake2b

import pandas as pd
from sqlalchemy import Connection, distinct, func, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Subject, blinded
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Rating, turned
from reviewkit.domain.rubric import Rubric
from reviewkit.formats.batch import File
from reviewkit.formats.workbook import read_workbook, write_workbook
from reviewkit.services import ledger
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.rubrics import load_version
from reviewkit.services.subjects import load_subjects


@needs(Permission.EDIT)
def blank(ctx: Context, round_id: int, reviewer: str) -> bytes:
    """The reviewer's unfinished items, as blind as their rating card. Practice needs the card's feedback."""
    with ctx.db.read() as conn:
        waiting = {
            key: row
            for key, row in _assignments(conn, round_id).items()
            if row.name == reviewer and not (row.done or row.passed_on or row.purpose == "practice")
        }
        if not waiting:
            raise ReviewkitError(f"“{reviewer}” has nothing left to rate in this round.")
        subjects = load_subjects(conn, [row.subject_id for row in waiting.values()])
        rubric, _ = _rubric(conn, round_id)
    rows = [
        (key, Subject(row.subject_id, blinded(subjects[row.subject_id].item, swapped=row.shown == "BA")))
        for key, row in waiting.items()
    ]
    return write_workbook(rubric, rows)


@needs(Permission.EDIT)
def take_back(ctx: Context, round_id: int, file: File) -> int:
    """Store a filled workbook, whole or not at all.

    Its keys say whose it is. Returns how many ratings were new.
    """
    with ctx.db.read() as conn:
        assignments = _assignments(conn, round_id)
        rubric, criterion_ids = _rubric(conn, round_id)
    rows = [
        _row(assignments[key], criterion_ids[name], rating)
        for key, name, rating in read_workbook(file, rubric, assignments)
    ]
    if not rows:
        raise ReviewkitError("No rating is filled in. Was the workbook saved?")
    own = t.assignment.c
    answered = select(func.count(distinct(t.rating.c.criterion_id))).where(t.rating.c.assignment_id == own.id)
    with ctx.db.write() as conn:
        count = ledger.store_reviews(conn, round_id, pd.DataFrame(rows))
        complete = own.round_id == round_id, ~own.done, answered.scalar_subquery() == len(criterion_ids)
        conn.execute(update(t.assignment).where(*complete).values(done=True))
        if count:
            audit(
                conn,
                ctx,
                "round.workbook",
                fetch(conn, t.review_round, round_id).name,
                file=file.name,
                ratings=count,
            )
    return count


def _row(assignment: AnyRow, criterion_id: int, rating: Rating) -> dict[str, object]:
    return {
        **{name: getattr(assignment, name) for name in ("subject_id", "person_id", "purpose", "shown")},
        **asdict(rating),
        "criterion_id": criterion_id,
        "value": turned(rating.value, assignment.shown),
    }


def _assignments(conn: Connection, round_id: int) -> dict[str, AnyRow]:
    """By a key that no other workspace shares, and that a slip of the keyboard cannot turn into another."""
    workspace = conn.scalar(select(t.workspace.c.uid))
    query = select(t.assignment, t.person.c.name).join(t.person).where(t.assignment.c.round_id == round_id)
    rows = conn.execute(query.where(t.assignment.c.purpose != "adjudicate").order_by(t.assignment.c.position))
    return {"k" + blake2b(f"{workspace} {row.id}".encode(), digest_size=6).hexdigest(): row for row in rows}


def _rubric(conn: Connection, round_id: int) -> tuple[Rubric, dict[str, int]]:
    """The part of the rubric that the round uses, and its criteria's ids by name."""
    round_ = fetch(conn, t.review_round, round_id)
    version = load_version(conn, round_.rubric_version_id)
    used = version.criteria_for(fetch(conn, t.sample, round_.sample_id).mode)
    rubric = version.rubric.changed(criteria=[each.criterion for each in used])
    return rubric, {each.criterion.name: each.id for each in used}
