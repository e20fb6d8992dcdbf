"""Starting, following and steering judge runs. The worker makes their calls."""

from dataclasses import dataclass
from itertools import product

from sqlalchemy import (
    ColumnElement,
    Connection,
    exists,
    func,
    insert,
    literal,
    select,
    true,
    union_all,
    update,
)

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, AnySelect
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.judge import RUNNABLE, JudgeSpec, judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Order
from reviewkit.domain.runs import BUDGET_SPENT, Estimate, Plan, Run, Status
from reviewkit.services.calls import over_budget
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.judges import load_judge
from reviewkit.services.judging import ORDERS
from reviewkit.services.rubrics import PublishedCriterion, load_version
from reviewkit.services.run_plans import already_scored, estimate_plan, planned_criteria, resolved
from reviewkit.services.samples import whole_dataset
from reviewkit.services.subjects import load_subjects

MAX_CALLS = 2_000_000
_CALL = t.judge_call.c
_CALL_KEY = ("run_id", "subject_id", "criterion_id", "shown", "repeat")


@dataclass(frozen=True)
class Failure:
    item_id: str
    systems: list[str]
    criterion: str
    shown: Order
    reason: str
    prompt: str
    reply: str


@needs(Permission.READ)
def estimate(ctx: Context, plan: Plan) -> Estimate:
    """What the run would cost. Nothing is stored."""
    with ctx.db.read() as conn:
        return estimate_plan(conn, resolved(conn, plan))


@needs(Permission.EDIT)
def start(ctx: Context, plan: Plan) -> Run:
    """Store the run with all its calls still to be made."""
    with ctx.db.read() as conn:  # the slow checks, which need not keep reviewers waiting
        plan = resolved(conn, plan)
        judge, criteria = load_judge(conn, plan.judge_version_id), planned_criteria(conn, plan)
        _check_levels(judge.runnable(), criteria)
        if (calls := estimate_plan(conn, plan).calls) > MAX_CALLS:
            raise ReviewkitError(f"That makes {calls:,} calls; the limit is {MAX_CALLS:,}. Run on a sample.")
        if not calls:
            raise ReviewkitError("This judge has already scored every item of the sample.")
        load_catalogue(conn, plan.dataset_id)
    with ctx.db.write() as conn:
        fetch(conn, t.dataset, plan.dataset_id, lock=True)
        sample_id = plan.sample_id or whole_dataset(conn, plan.dataset_id, plan.mode, plan.systems).id
        options = plan.model_dump(mode="json")
        if twin := conn.scalar(
            select(t.run.c.id).filter_by(options=options, sample_id=sample_id, status="running")
        ):
            raise Conflict(f"Run {twin} is already doing just this. Wait for it, or cancel it.")
        versions = plan.model_dump(include={"judge_version_id", "rubric_version_id", "purpose"})
        run_id = add(
            conn,
            t.run,
            sample_id=sample_id,
            status="running",
            options=options,
            author_id=ctx.person_id,
            **versions,
        )
        calls = _add_calls(conn, _CALL_KEY, _first_attempts(run_id, sample_id, plan, criteria))
        conn.execute(update(t.run).filter_by(id=run_id).values(calls=calls))
        audit(conn, ctx, "run.start", f"Run {run_id}", judge=judge.label, calls=calls, purpose=plan.purpose)
    return get(ctx, run_id)


@needs(Permission.READ)
def run_ids(ctx: Context, dataset_id: int | None = None) -> list[int]:
    """The runs that reviewkit itself made, newest first."""
    query = (
        select(t.run.c.id).join(t.sample).join(t.judge_version).where(t.judge_version.c.kind.in_(RUNNABLE))
    )
    if dataset_id:
        query = query.where(t.sample.c.dataset_id == dataset_id)
    with ctx.db.read() as conn:
        return list(conn.scalars(query.order_by(t.run.c.id.desc())))


@needs(Permission.READ)
def get(ctx: Context, run_id: int) -> Run:
    with ctx.db.read() as conn:
        row = _row(conn, run_id)
        judge, sample = (
            fetch(conn, t.judge_version, row.judge_version_id),
            fetch(conn, t.sample, row.sample_id),
        )
        counts = select(_CALL.outcome, func.count()).filter_by(run_id=run_id).group_by(_CALL.outcome)
        counted = {outcome: n for outcome, n in conn.execute(counts)}
        pending = counted.get(None, 0)
        outcomes = {outcome: counted.get(outcome, 0) for outcome in ("scored", "not_applicable", "skipped")}
        # Failures that were retried keep their rows, so those that stand are what is left over.
        outcomes["failed"] = row.calls - pending - sum(outcomes.values())
        return Run(
            id=row.id,
            plan=Plan.model_validate(row.options),
            judge=judge_label(judge.name, judge.number),
            rubric=load_version(conn, row.rubric_version_id).label,
            dataset=fetch(conn, t.dataset, sample.dataset_id).name,
            sample_id=sample.id,
            sample=sample.name,
            status=row.status,
            reason=row.status_reason,
            calls=row.calls,
            pending=pending,
            outcomes=outcomes,
            input_tokens=row.input_tokens,
            output_tokens=row.output_tokens,
            dropped=row.dropped,
            created_at=row.created_at,
        )


@needs(Permission.READ)
def latest(ctx: Context, plan: Plan) -> Run | None:
    """The newest run of this plan, whatever its pace and budget."""
    same = plan.model_dump(include={"judge_version_id", "rubric_version_id", "purpose"})
    with ctx.db.read() as conn:
        wanted = resolved(conn, plan).model_dump(mode="json", exclude={"concurrency", "token_budget"})
        rows = conn.execute(
            select(*t.run.c["id", "options"]).filter_by(**same).order_by(t.run.c.id.desc())
        ).all()
    return next((get(ctx, row.id) for row in rows if wanted.items() <= row.options.items()), None)


@needs(Permission.READ)
def skip_reasons(ctx: Context, run_id: int) -> dict[str, int]:
    query = select(_CALL.reason, func.count()).filter_by(run_id=run_id, outcome="skipped")
    with ctx.db.read() as conn:
        return {reason: n for reason, n in conn.execute(query.group_by(_CALL.reason))}


@needs(Permission.READ)
def failures(ctx: Context, run_id: int, limit: int | None = 100) -> list[Failure]:
    """The first failed calls that have not been retried, with their replies."""
    with ctx.db.read() as conn:
        criteria = load_version(conn, _row(conn, run_id).rubric_version_id).criteria
        rows = conn.execute(
            select(t.judge_call).where(*_failed(run_id)).order_by(_CALL.id).limit(limit)
        ).all()
        subjects = load_subjects(conn, [row.subject_id for row in rows])
    names = {each.id: each.criterion.name for each in criteria}
    return [
        Failure(
            item.id,
            [r.system for r in item.responses],
            names[row.criterion_id],
            row.shown,
            row.reason,
            row.request,
            row.reply,
        )
        for row in rows
        for item in [subjects[row.subject_id].item]
    ]


@needs(Permission.EDIT)
def pause(ctx: Context, run_id: int) -> None:
    """Calls that are under way still finish, and are stored."""
    with ctx.db.write() as conn:
        _steer(conn, ctx, run_id, "pause", "running", "paused")
        _set(conn, run_id, "paused")


@needs(Permission.EDIT)
def resume(
    ctx: Context, run_id: int, *, token_budget: int | None = None, concurrency: int | None = None
) -> None:
    """Carry on, with a new budget or number of calls at once if given."""
    with ctx.db.write() as conn:
        row = _steer(conn, ctx, run_id, "resume", "paused", "running")
        changes = {"token_budget": token_budget, "concurrency": concurrency}
        plan = Plan.parse(row.options | {name: value for name, value in changes.items() if value is not None})
        if over_budget(plan, spent := row.input_tokens + row.output_tokens):
            raise ReviewkitError(f"The run has used {spent:,} tokens. Give it a budget above that.")
        conn.execute(update(t.run).filter_by(id=run_id).values(options=plan.model_dump(mode="json")))
        _set(conn, run_id, "running")


@needs(Permission.EDIT)
def cancel(ctx: Context, run_id: int) -> None:
    """Stop for good. The ratings made so far stay."""
    with ctx.db.write() as conn:
        _steer(conn, ctx, run_id, "cancel", "running", "paused")
        _set(conn, run_id, "cancelled")


@needs(Permission.EDIT)
def retry(ctx: Context, run_id: int) -> int:
    """Give each failed call a new attempt, keeping the old. Returns how many there are."""
    with ctx.db.write() as conn:
        row = _steer(conn, ctx, run_id, "retry", "running", "paused", "done")
        again = select(*_CALL[*_CALL_KEY], _CALL.attempt + 1).where(*_failed(run_id)).order_by(_CALL.id)
        if not (count := _add_calls(conn, (*_CALL_KEY, "attempt"), again)):
            raise ReviewkitError(f"Run {run_id} has no failed calls to retry.")
        if over_budget(Plan.model_validate(row.options), row.input_tokens + row.output_tokens):
            _set(conn, run_id, "paused", BUDGET_SPENT)
        else:
            _set(conn, run_id, "running")
        return count


def _check_levels(spec: JudgeSpec, criteria: list[PublishedCriterion]) -> None:
    for each in criteria:
        used = {example.value for example in spec.examples if example.measure_id == each.measure_id}
        used.update(spec.remap.get(each.measure_id, {}).values())
        if off := used - set(each.criterion.scale.values):
            raise ReviewkitError(
                f"The judge's examples or remap use {min(off):g}, "
                f"which is not a level of “{each.criterion.name}”."
            )


def _first_attempts(run_id: int, sample_id: int, plan: Plan, criteria: list[PublishedCriterion]) -> AnySelect:
    """Subject by subject, so that a run stopped early leaves whole ratings."""
    asked = select(t.criterion).where(t.criterion.c.id.in_([each.id for each in criteria])).subquery()
    turns = union_all(
        *(
            select(literal(shown).label("shown"), literal(repeat).label("repeat"))
            for shown, repeat in product(ORDERS[plan.mode], range(plan.repeats))
        )
    ).subquery()
    member = t.sample_member.c
    return (
        select(literal(run_id), member.subject_id, asked.c.id, turns.c.shown, turns.c.repeat)
        .select_from(t.sample_member.join(asked, true()).join(turns, true()))
        .where(member.sample_id == sample_id)
        .where(~already_scored(plan, member.subject_id, asked) if plan.only_new else true())
        .order_by(member.position, asked.c.id, turns.c.repeat, turns.c.shown)
    )


def _add_calls(conn: Connection, columns: tuple[str, ...], rows: AnySelect) -> int:
    statement = insert(t.judge_call).from_select(columns, rows).execution_options(preserve_rowcount=True)
    return conn.execute(statement).rowcount


def _failed(run_id: int) -> tuple[ColumnElement[bool], ...]:
    later = t.judge_call.alias().c
    retried = exists().where(
        *(later[name] == _CALL[name] for name in _CALL_KEY), later.attempt > _CALL.attempt
    )
    return _CALL.run_id == run_id, _CALL.outcome == "failed", ~retried


def _row(conn: Connection, run_id: int, *, lock: bool = False) -> AnyRow:
    row = fetch(conn, t.run, run_id, lock=lock)
    if fetch(conn, t.judge_version, row.judge_version_id).kind not in RUNNABLE:
        raise NotFound(f"Run {run_id} holds scores that were made outside reviewkit, so it has no calls.")
    return row


def _steer(conn: Connection, ctx: Context, run_id: int, action: str, *allowed: Status) -> AnyRow:
    row = _row(conn, run_id, lock=True)
    if row.status not in allowed:
        raise Conflict(f"Run {run_id} is {row.status}, so there is nothing to {action}. Start a new run.")
    audit(conn, ctx, f"run.{action}", f"Run {run_id}")
    return row


def _set(conn: Connection, run_id: int, status: Status, reason: str = "") -> None:
    conn.execute(update(t.run).filter_by(id=run_id).values(status=status, status_reason=reason))
