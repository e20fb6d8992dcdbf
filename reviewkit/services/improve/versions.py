"""Whether one version or model beats another, and versions whose levels are remapped to the experts'."""

from collections.abc import Sequence

from sqlalchemy import Connection, case, func, insert, literal, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, AnySelect
from reviewkit.domain.agreement import Remapping
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.improve import Contest, changes_nothing
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import WORKED_EXAMPLE
from reviewkit.services import calibration, evidence, judges
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.improve.disagreements import rated_only, require_scores, scored_judges
from reviewkit.services.judges import JudgeVersion
from reviewkit.services.memory import Memory, moment
from reviewkit.stats import remap
from reviewkit.stats.compare import compare_judges

_MEASURED_CALLS = 1_000
_contests: Memory[Contest] = Memory(4)


@needs(Permission.READ)
def compare(ctx: Context, selection: Selection, baseline: JudgeVersion) -> Contest:
    """Every other judge that gives levels against this one, on questions that neither has learnt from."""
    with ctx.db.read() as conn:
        now = moment(conn)
    return _contests.get((selection, baseline.id), now, lambda: _compare(ctx, selection, baseline))


@needs(Permission.READ)
def remapping(ctx: Context, selection: Selection, judge: JudgeVersion) -> Remapping:
    """Nothing is stored."""
    require_scores(ctx, selection, judge)
    return remap.remapping(
        rated_only(evidence.ratings(ctx, selection)), selection.measure.criterion.scale, judge.label
    )


@needs(Permission.EDIT)
def apply_remapping(ctx: Context, selection: Selection, judge: JudgeVersion) -> str:
    """Save the remapped judge, with its scores on this dataset's single answers. Returns its label."""
    found, measure = remapping(ctx, selection, judge), selection.measure
    if changes_nothing(found):
        raise ReviewkitError(
            f"The best map leaves every level of {judge.label} as it is, so there is nothing to save."
        )
    if judge.spec is None:
        return calibration.save_cutoffs(ctx, selection, judge.label, found.cutoffs)
    levels = {level: found.mapping[judge.spec.remapped(measure.id, level)] for level in found.mapping}
    new = judges.save(ctx, judge.name, judge.spec.changed(remap={**judge.spec.remap, measure.id: levels}))
    with ctx.db.write() as conn:
        fetch(conn, t.dataset, selection.dataset_id, lock=True)
        if not _runs(conn, selection, new):  # or else this was a second click
            for run in _runs(conn, selection, judge):
                if run.mode != "pair":
                    _copy_run(conn, ctx, run, new, measure.id, found.mapping)
            audit(conn, ctx, "judge.remap", new.label, criterion=measure.name, cutoffs=list(found.cutoffs))
    return new.label


def _compare(ctx: Context, selection: Selection, baseline: JudgeVersion) -> Contest:
    known, scale = scored_judges(ctx, selection), selection.measure.criterion.scale
    require_scores(ctx, selection, baseline)
    ratings = rated_only(evidence.ratings(ctx, selection))
    judged = ratings[ratings["kind"] == "judge"]
    value = judged["value"]
    between = set(
        judged.loc[value.between(scale.values[0], scale.values[-1]) & ~value.isin(scale.values), "rater"]
    )
    challengers = [name for name in known if name != baseline.label and name not in between]
    unscored = judged[judged["reason"] == WORKED_EXAMPLE].groupby("rater")["subject"].nunique()
    with ctx.db.read() as conn:
        tokens = {name: _tokens_per_item(conn, selection, version) for name, version in known.items()}
        fitted = [name for name, version in known.items() if _remapped(conn, selection, version)]
    return Contest(
        baseline.label,
        compare_judges(ratings, scale, baseline.label, challengers),
        {name: count for name, count in tokens.items() if count},
        {str(name): int(count) for name, count in unscored.items()},
        fitted,
    )


def _runs(conn: Connection, selection: Selection, judge: JudgeVersion) -> Sequence[AnyRow]:
    query = select(t.run, t.sample.c.mode).join(t.sample).where(t.sample.c.dataset_id == selection.dataset_id)
    query = query.where(t.run.c.judge_version_id == judge.id, t.run.c.purpose == "judge")
    return conn.execute(query.order_by(t.run.c.id)).all()


def _criteria(measure_id: str) -> AnySelect:
    return select(t.criterion.c.id).filter_by(measure_id=measure_id)


def _tokens_per_item(conn: Connection, selection: Selection, judge: JudgeVersion) -> int:
    call = t.judge_call.c
    spent = select((call.input_tokens + call.output_tokens).label("tokens")).where(
        call.run_id.in_([run.id for run in _runs(conn, selection, judge)]),
        call.criterion_id.in_(_criteria(selection.measure.id)),
        call.input_tokens > 0,
    )
    mean = conn.scalar(select(func.avg(spent.limit(_MEASURED_CALLS).subquery().c.tokens))) or 0
    return round(float(mean) * (2 if selection.measure.criterion.mode == "pair" else 1))


def _remapped(conn: Connection, selection: Selection, judge: JudgeVersion) -> bool:
    definition = fetch(conn, t.judge_version, judge.id).definition
    return "cutoffs" in definition or selection.measure.id in definition.get("remap", ())


def _copy_run(
    conn: Connection,
    ctx: Context,
    run: AnyRow,
    judge: JudgeVersion,
    measure_id: str,
    mapping: dict[float, float],
) -> None:
    """A finished run of the new version, with the old run's ratings and no calls."""
    run_id = add(
        conn,
        t.run,
        sample_id=run.sample_id,
        rubric_version_id=run.rubric_version_id,
        judge_version_id=judge.id,
        status="done",
        options={**run.options, "judge_version_id": judge.id},
        author_id=ctx.person_id,
    )
    old = t.rating.c
    value = case(
        (old.criterion_id.in_(_criteria(measure_id)), case(mapping, value=old.value)), else_=old.value
    )
    kept = ("subject_id", "criterion_id", "revision", "outcome", "reason", "note", "created_at")
    rows = select(literal(run_id), value, *old[*kept]).where(old.run_id == run.id).order_by(old.id)
    conn.execute(insert(t.rating).from_select(("run_id", "value", *kept), rows))
