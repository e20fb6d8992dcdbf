"""The demo's teamwork: some of the simulated reviewers' disputes are settled, and the rest wait for you."""

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.demo.loop import Demo
from reviewkit.demo.raters import Rater
from reviewkit.services import ledger
from reviewkit.services.context import Context
from reviewkit.services.opinions import round_opinions
from reviewkit.services.people import ensure_raters

_ADJUDICATOR = Rater("Simulated adjudicator", slips=0)


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    reviews = select(t.review_round.c.id).filter_by(sample_id=demo.sample_id, origin="imported")
    round_id = conn.execute(reviews.order_by(t.review_round.c.id).limit(1)).scalar_one()
    [person_id] = ensure_raters(conn, [_ADJUDICATOR.name]).values()
    for each in round_opinions(conn, round_id):
        rulings = demo.ratings(_ADJUDICATOR, sorted(each.unsettled)[::2])
        rulings = rulings[rulings["criterion_id"] == each.criterion_id]
        ledger.store_reviews(
            conn, round_id, rulings.assign(person_id=person_id, purpose="adjudicate", shown="AB")
        )
