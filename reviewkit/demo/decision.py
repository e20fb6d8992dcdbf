"""A rated sealed sample and saved limits, so that a judge can be decided on at once. No look is used."""

from sqlalchemy import Connection

from reviewkit.demo.loop import Demo, simulate_round
from reviewkit.domain.gate import GateCriteria
from reviewkit.domain.samples import Design
from reviewkit.domain.signoff import Limits
from reviewkit.services.context import Context
from reviewkit.services.measures import load_measures
from reviewkit.services.samples import draw_sample
from reviewkit.services.signoff.limits import store_limits

_SIZE = 90
# Looser than the suggested limits, which need more questions than the demo has.
_LIMITS = Limits(overall=GateCriteria(min_kappa=0.6, max_let_through=0.35, max_failures=0.1))


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    design = Design(size=_SIZE, sealed=True)
    sample = draw_sample(conn, ctx, demo.dataset_id, design, "Simulated sealed sample")
    simulate_round(conn, ctx, demo, sample.id, "Simulated sealed reviews")
    rated = {each.measure_id for each in demo.version.criteria_for("single")}
    for measure in load_measures(conn, demo.dataset_id):
        if measure.id in rated:
            store_limits(conn, ctx, demo.dataset_id, measure, _LIMITS)
