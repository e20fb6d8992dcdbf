"""What the experts would have said of every answer, and the further ratings that would say it more
exactly."""

import pandas as pd
from sqlalchemy import Connection, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.permissions import Permission
from reviewkit.domain.results import CorrectedScores
from reviewkit.domain.samples import Design
from reviewkit.services import rounds, samples
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.improve.disagreements import fair_ratings
from reviewkit.services.memory import Memory, moment
from reviewkit.stats import sampling
from reviewkit.stats.corrected import corrected_mean, ratings_needed, system_difference

_estimates: Memory[CorrectedScores] = Memory(20)
_differences: Memory[Figure] = Memory(20)


@needs(Permission.READ)
def estimate(ctx: Context, selection: Selection) -> CorrectedScores:
    ratings, scale = _ratings(ctx, selection), selection.measure.criterion.scale
    with ctx.db.read() as conn:
        key = moment(conn), selection
        catalogue = load_catalogue(conn, selection.dataset_id)
    scope = catalogue.of(selection.measure.criterion.mode).index
    if selection.where:
        scope = scope[catalogue.field(selection.where[0]).reindex(scope) == selection.where[1]]

    def compute() -> CorrectedScores:
        judged = ratings[ratings["kind"] == "judge"]
        overall = corrected_mean(ratings, scale)
        by_system = ratings.groupby("system")
        systems = {
            str(name): corrected_mean(own, scale) if len(by_system) > 1 else overall
            for name, own in by_system
        }
        usable = judged[judged["value"].between(scale.values[0], scale.values[-1])]
        alone = usable.groupby("rater")["value"].mean()
        return CorrectedScores(
            overall,
            systems,
            {name: float(alone[name]) for name in overall.judges if name in alone},
            len(scope),
        )

    return _estimates.get(key, compute)


@needs(Permission.READ)
def difference(ctx: Context, selection: Selection, first: str, second: str) -> Figure:
    """The second system's corrected mean minus the first's."""
    ratings, scale = _ratings(ctx, selection), selection.measure.criterion.scale
    known = sorted(ratings["system"].unique())
    if first == second or not {first, second} <= set(known):
        raise NotFound(f"Choose two different systems of: {', '.join(known)}.")
    with ctx.db.read() as conn:
        key = moment(conn), selection, first, second
    return _differences.get(key, lambda: system_difference(ratings, scale, (second, first)))


def needed(found: CorrectedScores, margin: float, *, pass_rate: bool) -> int:
    """Rated items, in all, for an interval of plus or minus `margin`."""
    pilot = found.overall.pass_rate if pass_rate else found.overall.mean
    if (total := ratings_needed(pilot, margin, found.overall.items)) is None:
        raise ReviewkitError(f"Planning starts from an interval, and there is none. {pilot.reason}")
    return total


@needs(Permission.EDIT)
def rate_more(ctx: Context, selection: Selection, total: int, plan: rounds.Plan) -> rounds.Round:
    """A round that brings the rated items up to `total`.

    A simple random sample grows, so that its ratings still count. Any other makes way for a new one.
    """
    if selection.where or len(selection.sample_ids) != 1:
        raise ReviewkitError(
            "A round is planned from one sample of the whole dataset, not from a slice or a pool."
        )
    with ctx.db.write() as conn:
        fetch(conn, t.dataset, selection.dataset_id, lock=True)
        sample = fetch(conn, t.sample, selection.sample_ids[0])
        if sample.method != "random" or sample.sealed:
            design = Design(mode=sample.mode, size=total, systems=sample.design.get("systems", ()))
            return rounds.start_round(
                conn, ctx, samples.draw_sample(conn, ctx, sample.dataset_id, design).id, plan
            )
        added = _grow(conn, sample, total)
        round_id = rounds.add_round(conn, ctx, sample.id, plan)
        rounds.assign(conn, round_id, added, plan)
        audit(conn, ctx, "sample.extend", sample.name, added=len(added))
        return rounds.load_rounds(conn, t.review_round.c.id == round_id)[0]


def _ratings(ctx: Context, selection: Selection) -> pd.DataFrame:
    if selection.measure.criterion.mode == "pair":
        raise ReviewkitError("A corrected score is for answers that are rated one at a time, not for pairs.")
    return fair_ratings(ctx, selection)


def _grow(conn: Connection, sample: AnyRow, total: int) -> list[int]:
    """Two simple random draws in turn are one larger draw. Returns the new members."""
    members = samples.member_ids(conn, sample.id)
    if total <= len(members):
        raise ReviewkitError(
            f"“{sample.name}” already has {len(members):,} items. Let the experts finish rating it."
        )
    left = (
        load_catalogue(conn, sample.dataset_id)
        .of(sample.mode, sample.design["systems"])
        .loc[: sample.last_subject_id]
    )
    sealed = among(left["group"], samples.groups_in_use(conn, sample.dataset_id, sealed=True))
    left = left[left["has_content"] & ~sealed & ~left.index.isin(members)]
    if left.empty:
        raise ReviewkitError(f"Nothing is left to add to “{sample.name}”: the other questions are sealed.")
    new = sampling.draw(pd.Series("", left.index), total - len(members), sample.design["seed"] + len(members))
    samples.add_members(conn, sample.id, new, start=len(members))
    chance = (len(members) + len(new)) / sample.population
    conn.execute(
        update(t.sample_member).filter_by(sample_id=sample.id).values(inclusion_probability=min(1, chance))
    )
    return new.index.tolist()
