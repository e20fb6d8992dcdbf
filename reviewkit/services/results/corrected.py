"""What the experts would have said of every answer, and the ratings that would make that more exact."""

import pandas as pd

from reviewkit.db import tables as t
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.permissions import Permission
from reviewkit.domain.results import CorrectedScores
from reviewkit.domain.samples import Design
from reviewkit.services import evidence, rounds, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.growth import extend_sample
from reviewkit.services.memory import Memory, moment
from reviewkit.stats.corrected import corrected_mean, ratings_needed, system_difference

_estimates: Memory[CorrectedScores] = Memory(20)
_differences: Memory[Figure] = Memory(20)


@needs(Permission.READ)
def estimate(ctx: Context, selection: Selection) -> CorrectedScores:
    ratings, scale = _ratings(ctx, selection), selection.measure.criterion.scale
    with ctx.db.read() as conn:
        now = moment(conn)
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

    return _estimates.get(selection, now, compute)


@needs(Permission.READ)
def difference(ctx: Context, selection: Selection, first: str, second: str) -> Figure:
    """The second system's corrected mean minus the first's."""
    ratings, scale = _ratings(ctx, selection), selection.measure.criterion.scale
    known = sorted(ratings["system"].unique())
    if first == second or not {first, second} <= set(known):
        raise NotFound(f"Choose two different systems of: {', '.join(known)}.")
    with ctx.db.read() as conn:
        now = moment(conn)
    return _differences.get(
        (selection, first, second), now, lambda: system_difference(ratings, scale, (second, first))
    )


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
        if (have := len(samples.member_ids(conn, sample.id))) >= total:
            raise ReviewkitError(
                f"“{sample.name}” already has {have:,} items. Let the experts finish rating it."
            )
        return extend_sample(conn, ctx, sample, total - have, plan)


def _ratings(ctx: Context, selection: Selection) -> pd.DataFrame:
    if selection.measure.criterion.mode == "pair":
        raise ReviewkitError("A corrected score is for answers that are rated one at a time, not for pairs.")
    return evidence.ratings(ctx, selection)
