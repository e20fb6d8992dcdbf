"""The worker's side of a run: which calls are still to be made, and storing what came back.

The server imports this at start-up, so it must not need pandas.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, insert, select, update

from reviewkit.db import tables as t
from reviewkit.domain.items import Subject
from reviewkit.domain.judge import RUNNABLE, JudgeSpec
from reviewkit.domain.ratings import Order, Rating
from reviewkit.domain.runs import BUDGET_SPENT, Plan, Status
from reviewkit.domain.verdicts import Verdict
from reviewkit.services.context import fetch
from reviewkit.services.judges import load_judge
from reviewkit.services.judging import final_rating
from reviewkit.services.rubrics import PublishedCriterion, load_version
from reviewkit.services.subjects import load_subjects

_CALL = t.judge_call.c
_SAID = ("outcome", "value", "reason", "note")

# Built once: these run for every reply, while the write lock is held.
_RUN = select(t.run).filter_by(id=bindparam("run")).with_for_update(key_share=True)
_UPDATE_RUN = update(t.run).filter_by(id=bindparam("run"))
_UPDATE_CALL = update(t.judge_call).filter_by(id=bindparam("call"))
_SIBLINGS = select(*_CALL["id", "subject_id", "criterion_id", "shown", "repeat", "attempt", *_SAID]).where(
    _CALL.run_id == bindparam("run"), _CALL.subject_id.in_(bindparam("subjects", expanding=True))
)
# Sorting by outcome too lets PostgreSQL read the index in order, and stop early.
_PENDING = (
    select(*_CALL["id", "subject_id", "criterion_id", "shown"])
    .where(_CALL.run_id == bindparam("run"), _CALL.outcome.is_(None))
    .order_by(_CALL.outcome, _CALL.id)
)
_ANY_PENDING = _PENDING.limit(1)


@dataclass(frozen=True)
class Work:
    """What stays the same for all the calls of a run."""

    run_id: int
    plan: Plan
    spec: JudgeSpec
    criteria: dict[int, PublishedCriterion]
    dropped: list[str]


@dataclass(frozen=True)
class Call:
    id: int
    subject: Subject
    on: PublishedCriterion
    shown: Order


def running_ids(conn: Connection) -> list[int]:
    query = select(t.run.c.id).join(t.judge_version).where(t.judge_version.c.kind.in_(RUNNABLE))
    return list(conn.scalars(query.where(t.run.c.status == "running").order_by(t.run.c.id)))


def load_work(conn: Connection, run_id: int) -> Work:
    row = fetch(conn, t.run, run_id)
    criteria = {each.id: each for each in load_version(conn, row.rubric_version_id).criteria}
    spec = load_judge(conn, row.judge_version_id).runnable()
    return Work(run_id, Plan.model_validate(row.options), spec, criteria, row.dropped)


def pending_calls(conn: Connection, work: Work, limit: int, under_way: Collection[int]) -> list[Call]:
    rows = conn.execute(_PENDING.limit(limit + len(under_way)), {"run": work.run_id})
    waiting = [row for row in rows if row.id not in under_way]
    subjects = load_subjects(conn, list({row.subject_id for row in waiting}))
    return [
        Call(row.id, subjects[row.subject_id], work.criteria[row.criterion_id], row.shown) for row in waiting
    ]


def over_budget(plan: Plan, tokens: int) -> bool:
    return plan.token_budget is not None and tokens >= plan.token_budget


def halt(conn: Connection, run_id: int, reason: str) -> None:
    conn.execute(
        update(t.run).filter_by(id=run_id, status="running").values(status="paused", status_reason=reason)
    )


def record(
    conn: Connection, work: Work, answers: Sequence[tuple[Call, Verdict]], dropped: list[str]
) -> Status:
    """Store these verdicts and the ratings that they complete. Returns the run's status after that."""
    key = {"run": work.run_id}
    run = conn.execute(_RUN, key).first()
    if run is None:  # its dataset was deleted
        return "cancelled"
    verdicts = _store(conn, work, answers)
    read = run.input_tokens + sum(verdict.input_tokens for verdict in verdicts)
    written = run.output_tokens + sum(verdict.output_tokens for verdict in verdicts)
    status: Status = run.status
    reason = run.status_reason
    if status != "cancelled" and not conn.execute(_ANY_PENDING, key).first():
        status, reason = "done", ""
    elif status == "running" and over_budget(Plan.model_validate(run.options), read + written):
        status, reason = "paused", BUDGET_SPENT
    totals = {"input_tokens": read, "output_tokens": written, "dropped": sorted({*run.dropped, *dropped})}
    conn.execute(_UPDATE_RUN, {**key, **totals, "status": status, "status_reason": reason})
    return status


def _store(conn: Connection, work: Work, answers: Sequence[tuple[Call, Verdict]]) -> list[Verdict]:
    """Returns the verdicts that were new: after a lost connection, a call may already be stored."""
    subjects = list({call.subject.id for call, _ in answers})
    rows = conn.execute(_SIBLINGS, {"run": work.run_id, "subjects": subjects}).all()
    pending = {row.id for row in rows if row.outcome is None}
    new = {call.id: verdict for call, verdict in answers if call.id in pending}
    if new:
        conn.execute(
            _UPDATE_CALL, [{"call": call_id, **_columns(verdict)} for call_id, verdict in new.items()]
        )

    latest: dict[tuple[int, int], dict[Order, Rating]] = {}
    touched, retried = set(), set()
    for row in sorted((row for row in rows if row.repeat == 0), key=lambda row: row.attempt):
        key = row.subject_id, row.criterion_id
        latest.setdefault(key, {})[row.shown] = new[row.id].rating if row.id in new else Rating(*row[-4:])
        if row.id in new:
            touched.add(key)
        if row.attempt > 1:
            retried.add(key)
    ratings = []
    for key, orders in latest.items():
        if key in touched and all(rating.outcome for rating in orders.values()):
            place = {"run_id": work.run_id, "subject_id": key[0], "criterion_id": key[1]}
            last = (
                conn.scalar(select(func.max(t.rating.c.revision)).filter_by(**place)) if key in retried else 0
            )
            rating = final_rating(work.spec, work.criteria[key[1]], orders)
            ratings.append({**place, **_said(rating), "revision": (last or 0) + 1})
    if ratings:
        conn.execute(insert(t.rating), ratings)
    return list(new.values())


def _said(rating: Rating) -> dict[str, object]:
    return {name: getattr(rating, name) for name in _SAID}


def _columns(verdict: Verdict) -> dict[str, object]:
    tokens = {"input_tokens": verdict.input_tokens, "output_tokens": verdict.output_tokens}
    return {**_said(verdict.rating), **tokens, "request": verdict.prompt, "reply": verdict.reply}
