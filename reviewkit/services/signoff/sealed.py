"""Drawing, extending and unsealing the samples on which judges are decided."""

import secrets
from dataclasses import replace

import pandas as pd
from sqlalchemy import Connection, func, or_, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.errors import Conflict, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.samples import Design
from reviewkit.services.catalogue import among
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.evidence import load_rated_samples
from reviewkit.services.growth import extend_sample, undrawn
from reviewkit.services.measures import Measure
from reviewkit.services.people import load_reviewers
from reviewkit.services.rounds import Plan, Round, load_rounds, start_round
from reviewkit.services.samples import (
    Sample,
    free_name,
    groups_in_use,
    load_samples,
    member_ids,
    population_of,
    store_sample,
)
from reviewkit.stats import sampling

_AFRESH = "Import more answers, and draw a fresh sealed sample."


@needs(Permission.READ)
def list_sealed(ctx: Context, dataset_id: int, measure: Measure) -> list[Sample]:
    """The sealed samples, newest first, and then those that were evaluated on and have been unsealed."""
    own = t.sample.c
    ours = (
        or_(own.sealed, own.id.in_(select(t.evaluation.c.sample_id))),
        own.id.not_in(select(t.recheck.c.sample_id)),
    )
    with ctx.db.read() as conn:
        found = load_samples(conn, own.dataset_id == dataset_id, own.mode == measure.criterion.mode, *ours)
    return sorted(found, key=lambda sample: not sample.sealed)


@needs(Permission.EDIT)
def draw(ctx: Context, dataset_id: int, measure: Measure, size: int, plan: Plan) -> Round:
    """Seal up to `size` unused items, of the systems that the experts rate in the open, and assign them."""
    with ctx.db.write() as conn:
        rated = load_rated_samples(conn, dataset_id, measure)
        systems = fetch(conn, t.sample, rated[0].id).design.get("systems", ()) if rated else ()
        design = Design(mode=measure.criterion.mode, systems=systems).changed(size=size)
        sample = draw_fresh(conn, ctx, dataset_id, design, "Sealed sample")
        return start_round(conn, ctx, sample.id, replace(plan, name=plan.name or sample.name))


@needs(Permission.READ)
def room(ctx: Context, sample: Sample) -> int:
    """How many more items the sample could take."""
    with ctx.db.read() as conn:
        return len(undrawn(conn, fetch(conn, t.sample, sample.id)))


@needs(Permission.EDIT, Permission.APPROVE)
def unseal(ctx: Context, sample: Sample) -> None:
    """For good: its ratings can be read and exported, and it supports no further evaluation or approval."""
    with ctx.db.write() as conn:
        fetch(conn, t.dataset, sample.dataset_id, lock=True)
        if conn.execute(update(t.sample).filter_by(id=sample.id, sealed=True).values(sealed=False)).rowcount:
            audit(conn, ctx, "sample.unseal", sample.name)


def extend(conn: Connection, ctx: Context, sample: Sample, measure: Measure, more: int) -> Round:
    """Returns the round for the new items."""
    row = fetch(conn, t.sample, sample.id)
    if not row.sealed:
        raise Conflict(f"“{row.name}” is not sealed, so more ratings of it would decide nothing.")
    plan = same_reviewers(conn, ctx, row.id, measure, f"{row.name}, more items")
    _check_growth(conn, row, more)
    return extend_sample(conn, ctx, row, more, plan)


def draw_fresh(
    conn: Connection, ctx: Context, dataset_id: int, design: Design, stem: str, after: int = 0
) -> Sample:
    """A sealed sample of questions that no other holds, from the subjects newer than `after` if enough are.

    The seed is nobody's choice, so nobody can try seeds until the items suit the judge.
    """
    design = design.changed(sealed=True, seed=secrets.randbits(32))
    _, population = population_of(conn, dataset_id, design)
    free = population.index[~among(population["group"], _taken(conn, dataset_id))]
    if (free > after).sum() >= MIN_GROUPS:
        free = free[free > after]
    if min(len(free), design.size or 0) < MIN_GROUPS:
        raise ReviewkitError(
            f"This needs at least {MIN_GROUPS} items whose questions are in no other sample, "
            f"and {len(free):,} are left. Ask for enough, or import more answers."
        )
    members = sampling.draw(pd.Series("", index=free), design.size or 0, design.seed)
    sample = store_sample(conn, dataset_id, free_name(conn, dataset_id, stem), design, members, free)
    audit(conn, ctx, "sample.draw", sample.name, size=sample.size, design=design.model_dump(mode="json"))
    return sample


def rounds_on(conn: Connection, sample_id: int, measure: Measure) -> list[Round]:
    """The sample's rounds that ask about this criterion, newest first."""
    versions = select(t.criterion.c.rubric_version_id).filter_by(measure_id=measure.id)
    return load_rounds(conn, t.sample.c.id == sample_id, t.review_round.c.rubric_version_id.in_(versions))


def same_reviewers(conn: Connection, ctx: Context, sample_id: int, measure: Measure, name: str) -> Plan:
    """Those who rated this sample and still may, or failing them whoever is asking."""
    earlier = rounds_on(conn, sample_id, measure)
    own = t.assignment.c
    query = select(own.person_id).where(
        own.round_id.in_([each.id for each in earlier]), own.purpose == "review"
    )
    able = {person.id for person in load_reviewers(conn)}
    people = sorted(able.intersection(conn.scalars(query.distinct())) or able & {ctx.person_id})
    if not earlier or not people:
        raise ReviewkitError("Nobody who has rated this sample can rate now. A lead can take this step.")
    return Plan(
        measure.version.id, people, min(len(people), max(each.ratings_per_item for each in earlier)), name
    )


def _taken(conn: Connection, dataset_id: int) -> "pd.Series[str]":
    return pd.concat([groups_in_use(conn, dataset_id, sealed=each) for each in (True, False)])


def _check_growth(conn: Connection, sample: AnyRow, more: int) -> None:
    left = len(undrawn(conn, sample))
    if left < MIN_GROUPS:
        raise ReviewkitError(f"“{sample.name}” has only {left:,} items left to draw from. {_AFRESH}")
    if more < MIN_GROUPS:
        raise ReviewkitError(
            f"Add at least {MIN_GROUPS} items, or the next result would give their ratings away."
        )
    if len(member_ids(conn, sample.id)) + left < sample.population and _picked_since(conn, sample):
        raise ReviewkitError(
            f"Since “{sample.name}” was drawn, ratings of items that were not drawn here have taken "
            f"questions from its population, so what is left may not stand for it. {_AFRESH}"
        )


def _picked_since(conn: Connection, sample: AnyRow) -> bool:
    """Whether people have since begun to rate items that were hand-picked, or of unknown origin."""
    rated = select(t.rating.c.subject_id).select_from(
        t.sample.join(t.review_round).join(t.assignment).join(t.rating)
    )
    rated = rated.where(
        t.sample.c.dataset_id == sample.dataset_id, t.sample.c.method.in_(["picked", "imported"])
    )
    since = rated.group_by(t.rating.c.subject_id).having(func.min(t.rating.c.created_at) > sample.created_at)
    return conn.scalar(since.limit(1)) is not None
