"""The limits that a judge must meet on a criterion, which an owner fixes beforehand."""

from sqlalchemy import Connection, func, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.signoff import Limits
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.measures import Measure, load_measures


@needs(Permission.READ)
def current(ctx: Context, dataset_id: int, measure: Measure) -> Limits | None:
    with ctx.db.read() as conn:
        return load_limits(conn, dataset_id, measure.id)


@needs(Permission.READ)
def limited(ctx: Context, dataset_id: int) -> list[Measure]:
    """The criteria that have limits, apart from those that a rewritten one with limits has replaced."""
    with ctx.db.read() as conn:
        found = [each for each in load_measures(conn, dataset_id) if load_limits(conn, dataset_id, each.id)]
    newest = {(each.version.rubric.name, each.criterion.name): each for each in reversed(found)}
    return [each for each in found if each in newest.values()]


@needs(Permission.APPROVE)
def save(ctx: Context, dataset_id: int, measure: Measure, limits: Limits) -> None:
    with ctx.db.write() as conn:
        store_limits(conn, ctx, dataset_id, measure, limits)


def load_limits(conn: Connection, dataset_id: int, measure_id: str) -> Limits | None:
    query = select(t.gate_limits.c.definition).filter_by(dataset_id=dataset_id, measure_id=measure_id)
    stored = conn.scalar(query.order_by(t.gate_limits.c.id.desc()).limit(1))
    return Limits.model_validate(stored) if stored else None


def store_limits(conn: Connection, ctx: Context, dataset_id: int, measure: Measure, limits: Limits) -> None:
    dataset = fetch(conn, t.dataset, dataset_id, lock=True)
    _check(conn, dataset_id, measure, limits)
    before = load_limits(conn, dataset_id, measure.id)
    if limits == before:
        return
    definition = limits.model_dump(mode="json")
    add(
        conn,
        t.gate_limits,
        dataset_id=dataset_id,
        measure_id=measure.id,
        definition=definition,
        author_id=ctx.person_id,
    )
    seen = select(func.count()).select_from(t.evaluation.join(t.sample))
    audit(
        conn,
        ctx,
        "limits.change" if before else "limits.set",
        f"{dataset.name}: {measure.name}",
        limits=definition,
        before=before and before.model_dump(mode="json"),
        evaluations=conn.scalar(
            seen.where(t.sample.c.dataset_id == dataset_id, t.evaluation.c.measure_id == measure.id)
        ),
    )


def _check(conn: Connection, dataset_id: int, measure: Measure, limits: Limits) -> None:
    criterion = measure.criterion
    ceilings = [limits.overall.max_let_through, *(each.max_let_through for each in limits.slices)]
    if criterion.scale.pass_level is None and any(ceilings):
        raise ReviewkitError(
            f"“{measure.name}” has no pass level, so bad answers cannot be counted. "
            "Give it one, or drop that limit."
        )
    if criterion.mode != "pair" and limits.overall.min_consistency is not None:
        raise ReviewkitError(
            f"“{measure.name}” rates single answers, so there are no orders to be consistent in."
        )
    for each in limits.slices:
        known = sorted(load_catalogue(conn, dataset_id).field(each.field).dropna().unique())
        if each.value not in known:
            raise NotFound(f"No item has {each.name}. The values are: {', '.join(known)}.")
