"""The demo's teamwork: simulated reviewers meet gold items, and half their disputes are left for you."""

from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.demo.loop import Demo
from reviewkit.demo.raters import REVIEWERS, Rater
from reviewkit.services import ledger
from reviewkit.services.context import Context
from reviewkit.services.known_answers import explained
from reviewkit.services.opinions import round_opinions
from reviewkit.services.people import ensure_raters

_ADJUDICATOR = Rater("Simulated adjudicator", slips=0)
_GOLD = 12


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    reviews = select(t.review_round.c.id).filter_by(sample_id=demo.sample_id, origin="imported")
    round_id = conn.execute(reviews.order_by(t.review_round.c.id).limit(1)).scalar_one()
    people = ensure_raters(conn, [each.name for each in (*REVIEWERS, _ADJUDICATOR)])
    criteria = round_opinions(conn, round_id)
    for each in criteria:
        rulings = demo.ratings(_ADJUDICATOR, sorted(each.unsettled)[::2])
        rulings = rulings[rulings["criterion_id"] == each.criterion_id]
        ledger.store_reviews(
            conn,
            round_id,
            rulings.assign(person_id=people[_ADJUDICATOR.name], purpose="adjudicate", shown="AB"),
        )

    right, rated = explained(criteria), criteria[0].ratings
    for reviewer in REVIEWERS:
        unseen = criteria[0].right_answers.index.difference(
            rated.loc[rated["rater"] == reviewer.name, "subject"].tolist()
        )
        gold = demo.ratings(reviewer, unseen[:_GOLD].tolist())
        ledger.store_reviews(
            conn, round_id, gold.assign(person_id=people[reviewer.name], purpose="gold", shown="AB")
        )
        for subject_id in unseen[:_GOLD].tolist():
            theirs = update(t.assignment).filter_by(round_id=round_id, subject_id=subject_id, purpose="gold")
            conn.execute(theirs.values(earlier=right[subject_id]))
