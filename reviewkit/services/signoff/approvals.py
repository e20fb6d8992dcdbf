"""An owner's approval of a judge, whether it still holds, and later checks for drift."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, select, update

from reviewkit.db import tables as t
from reviewkit.domain.errors import Conflict, Forbidden, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.samples import Design
from reviewkit.domain.signoff import Approval, Drift, Evaluation, Recheck
from reviewkit.services.context import Context, add, audit, fetch, is_team, needs
from reviewkit.services.keypresses import after_inbox
from reviewkit.services.rounds import Round, start_round
from reviewkit.services.signoff import claims, sealed
from reviewkit.services.signoff.claims import Claim, Progress
from reviewkit.services.signoff.evaluations import load_evaluation, load_evaluations, unfinished
from reviewkit.stats import gate

MAX_NOTE = 2_000
_DRIFT = TypeAdapter(Drift)


@dataclass(frozen=True)
class PendingRecheck:
    claim: Claim
    progress: Progress
    obstacles: tuple[str, ...]


@needs(Permission.READ)
def list_approvals(ctx: Context, dataset_id: int, measure_id: str = "", judge: str = "") -> list[Approval]:
    """Newest first. `judge` is a name, and covers all its versions."""
    conditions = [t.sample.c.dataset_id == dataset_id]
    conditions += [t.evaluation.c.measure_id == measure_id] * bool(measure_id)
    conditions += [t.judge_version.c.name == judge] * bool(judge)
    with ctx.db.read() as conn:
        return load_approvals(conn, *conditions)


@needs(Permission.READ)
def contradictions(ctx: Context, evaluation: Evaluation) -> list[str]:
    """What other samples have since shown against an evaluation that found the judge trusted."""
    with ctx.db.read() as conn:
        return list(_contradictions(conn, evaluation)) if evaluation.result.decision == "trusted" else []


@needs(Permission.APPROVE)
def approve(ctx: Context, evaluation_id: int, note: str = "") -> Approval:
    if len(note) > MAX_NOTE or "\0" in note:
        raise ReviewkitError(f"A note is plain text of up to {MAX_NOTE:,} characters.")
    with after_inbox(ctx.db) as conn:
        evaluation = load_evaluation(conn, evaluation_id)
        fetch(conn, t.dataset, fetch(conn, t.sample, evaluation.sample_id).dataset_id, lock=True)
        claim = claims.load_claim(conn, evaluation)
        if evaluation.result.decision != "trusted":
            raise ReviewkitError("Only a judge that its evaluation found trusted can be approved.")
        if conn.scalar(select(t.judge_approval.c.id).filter_by(evaluation_id=evaluation_id)):
            raise Conflict("This evaluation has already been approved.")
        if faults := [*claims.broken_seal(conn, claim), *out_of_date(conn, evaluation, claim)]:
            raise Conflict(" ".join(["This evaluation can no longer be approved.", *faults]))
        own = claim.judge.author_id == ctx.person_id and claim.judge.kind != "baseline"
        if own and is_team(conn):
            raise Forbidden(f"You made {claim.judge.label}, so another owner must approve it.")
        values = {"own_judge": own, "note": note.strip()}
        add(conn, t.judge_approval, evaluation_id=evaluation_id, author_id=ctx.person_id, **values)
        audit(
            conn,
            ctx,
            "judge.approve",
            evaluation.judge,
            criterion=evaluation.criterion,
            look=evaluation.look,
            **values,
        )
        return load_approvals(conn, t.evaluation.c.id == evaluation_id)[0]


@needs(Permission.EDIT, Permission.APPROVE)
def start_recheck(ctx: Context, approval_id: int, size: int) -> Round:
    """Give the same reviewers a fresh sample, if possible of answers imported since the approved one."""
    with ctx.db.write() as conn:
        fetch(conn, t.judge_approval, approval_id, lock=True)
        [approval] = load_approvals(conn, t.judge_approval.c.id == approval_id)
        if approval.out_of_date:
            raise Conflict(
                " ".join(["Only an approval that stands can be rechecked.", *approval.out_of_date])
            )
        if any(each.drift is None for each in approval.rechecks):
            raise Conflict("A recheck is already under way. Finish it first.")
        measure = claims.load_claim(conn, approval.evaluation).measure
        first = fetch(conn, t.sample, approval.evaluation.sample_id)
        design = Design(mode=first.mode, systems=first.design["systems"]).changed(size=size)
        sample = sealed.draw_fresh(
            conn, ctx, first.dataset_id, design, "Recheck", after=first.last_subject_id
        )
        add(conn, t.recheck, judge_approval_id=approval_id, sample_id=sample.id)
        return start_round(
            conn, ctx, sample.id, sealed.same_reviewers(conn, ctx, first.id, measure, sample.name)
        )


@needs(Permission.READ)
def pending_recheck(ctx: Context, recheck_id: int) -> PendingRecheck:
    with ctx.db.read() as conn:
        return _pending(conn, recheck_id)[0]


@needs(Permission.EDIT, Permission.APPROVE)
def finish_recheck(ctx: Context, recheck_id: int) -> Drift:
    """Compare the fresh sample with the approval, once."""
    with after_inbox(ctx.db) as conn:
        if found := fetch(conn, t.recheck, recheck_id, lock=True).drift:
            return _DRIFT.validate_python(found)
        pending, evaluation = _pending(conn, recheck_id)
        if pending.obstacles:
            raise ReviewkitError("\n".join(pending.obstacles))
        claim, ratings = pending.claim, claims.sealed_ratings(conn, pending.claim)
        fresh = gate.decide(
            ratings, claim.measure.criterion.scale, claim.judge.label, evaluation.basis.limits.overall
        )
        drift = gate.drift(evaluation.result, fresh)
        conn.execute(
            update(t.recheck).filter_by(id=recheck_id).values(drift=_DRIFT.dump_python(drift, mode="json"))
        )
        audit(conn, ctx, "judge.recheck", evaluation.judge, sample=claim.sample.name, verdict=drift.verdict)
        return drift


def load_approvals(conn: Connection, *conditions: ColumnElement[bool]) -> list[Approval]:
    own = t.judge_approval.c
    query = select(t.judge_approval, t.person.c.name).select_from(
        t.judge_approval.join(t.evaluation)
        .join(t.sample)
        .join(t.judge_version)
        .join(t.person, own.author_id == t.person.c.id)
    )
    approvals = []
    for row in conn.execute(query.where(*conditions).order_by(own.id.desc())).all():
        evaluation = load_evaluation(conn, row.evaluation_id)
        rechecks = tuple(
            Recheck(
                each.id, each.sample_id, each.drift and _DRIFT.validate_python(each.drift), each.created_at
            )
            for each in conn.execute(
                select(t.recheck).filter_by(judge_approval_id=row.id).order_by(t.recheck.c.id.desc())
            )
        )
        faults = out_of_date(conn, evaluation, claims.load_claim(conn, evaluation))
        approvals.append(
            Approval(row.id, evaluation, row.name, row.own_judge, row.note, row.created_at, faults, rechecks)
        )
    return approvals


def out_of_date(conn: Connection, evaluation: Evaluation, claim: Claim) -> tuple[str, ...]:
    changes = claims.changes_since(conn, evaluation, claim, claims.sealed_ratings(conn, claim))
    return (*changes, *_contradictions(conn, evaluation))


def _contradictions(conn: Connection, evaluation: Evaluation) -> Iterator[str]:
    """Evidence from a newer sample, or found since this one was first used: a second look cannot undo it."""
    own, version = t.evaluation.c, t.judge_version.c
    judge = fetch(conn, t.judge_version, evaluation.judge_version_id)
    dataset_id = fetch(conn, t.sample, evaluation.sample_id).dataset_id
    same = (
        own.measure_id == evaluation.measure_id,
        version.name == judge.name,
        t.sample.c.dataset_id == dataset_id,
    )
    newer = t.sample.c.id > evaluation.sample_id
    first = conn.scalar(select(func.min(own.id)).filter_by(sample_id=evaluation.sample_id))
    since = newer | ((t.sample.c.id < evaluation.sample_id) & (own.id > first))
    for later in load_evaluations(conn, *same, since, version.definition == judge.definition):
        if _misses(later, evaluation):
            yield f"An evaluation on “{later.sample}” has since found the judge not trusted at these limits."
            break
    # Drift may lie in the questions, so it counts against every version of the judge.
    rechecks = (
        t.evaluation.join(t.judge_version)
        .join(t.judge_approval, t.judge_approval.c.evaluation_id == own.id)
        .join(t.recheck)
        .join(t.sample, t.recheck.c.sample_id == t.sample.c.id)
    )
    drifts = conn.scalars(select(t.recheck.c.drift).select_from(rechecks).where(*same, newer)).all()
    if any(drift and drift["verdict"] == "drifted" for drift in drifts):
        yield "A recheck on fresh items found that the judge has drifted. It needs a fresh sealed sample."


def _misses(later: Evaluation, earlier: Evaluation) -> bool:
    """Whether `later` clearly misses a limit of `earlier`, whichever limits it was itself held to."""
    limits = {(part.slice, x.name): x.limit for part in earlier.findings.parts for x in part.result.checks}
    for part in later.findings.parts:
        for check in part.result.checks:
            if (limit := limits.get((part.slice, check.name))) is None:
                continue
            # A withheld figure has no interval, but its failure still counts against the same limit.
            best = check.figure.high if check.is_floor else check.figure.low
            beyond = best is not None and (best < limit if check.is_floor else best > limit)
            if beyond or (check.result == "failed" and check.limit == limit):
                return True
    return False


def _pending(conn: Connection, recheck_id: int) -> tuple[PendingRecheck, Evaluation]:
    row = fetch(conn, t.recheck, recheck_id)
    evaluation = load_evaluation(conn, fetch(conn, t.judge_approval, row.judge_approval_id).evaluation_id)
    claim = replace(claims.load_claim(conn, evaluation, row.sample_id), anew=True)
    progress = claims.load_progress(conn, claim, claims.sealed_ratings(conn, claim))
    if claim.judge.spec:
        fresh = select(func.count(t.rating.c.subject_id.distinct())).select_from(
            t.run.join(t.rating).join(t.criterion)
        )
        fresh = fresh.where(t.run.c.sample_id == row.sample_id, t.run.c.judge_version_id == claim.judge.id)
        fresh = fresh.where(t.run.c.purpose == "judge", t.criterion.c.measure_id == claim.measure.id)
        unscored = claim.sample.size - conn.execute(fresh).scalar_one()
        progress = replace(progress, unscored=max(progress.unscored, unscored))
    obstacles = tuple(unfinished(claim, progress, evaluation.basis.limits.overall.max_failures))
    return PendingRecheck(claim, progress, obstacles), evaluation
