"""The demo's calibration loop: answers, a rubric, simulated ratings and a round for the newcomer."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from reviewkit.demo.answers import demo_items
from reviewkit.demo.raters import JUDGES, REVIEWERS, Rater
from reviewkit.domain.rubric import Rubric
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE, TEMPLATES
from reviewkit.services import ledger, rounds, rubrics, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context
from reviewkit.services.imports import ensure_dataset
from reviewkit.services.imports.items import store_items
from reviewkit.services.imports.ratings import imported_run
from reviewkit.services.people import ensure_raters
from reviewkit.services.rubrics import RubricVersion

DATASET = "Simulated demo"
RUBRIC = Rubric(
    name="Policy answers (demo)",
    instructions="Customers act on these answers. Check each figure against the passage for their plan.",
    criteria=(
        TEMPLATES["Correctness"],
        TEMPLATES["Faithfulness"].changed(evidence=("answer", "passages", "citations")),
        PREFERENCE,
    ),
)
_SAMPLE_SIZE = 100
_NEWCOMER_ITEMS = 15


@dataclass(frozen=True)
class Demo:
    dataset_id: int
    version: RubricVersion
    sample_id: int
    answers: pd.DataFrame
    """By subject id: item_id, system and fault."""

    def ratings(
        self, rater: Rater, subject_ids: Sequence[int], version: RubricVersion | None = None
    ) -> pd.DataFrame:
        """What this rater says of these answers, as the ledger takes it."""
        rows = [
            (subject_id, each.id, rating.outcome, rating.value, rating.reason, rating.note)
            for subject_id, item_id, system, fault in self.answers.loc[list(subject_ids)].itertuples()
            for each in (version or self.version).criteria_for("single")
            for rating in [rater.rate(f"{item_id} {system}", fault, each.criterion)]
        ]
        return pd.DataFrame(rows, columns=["subject_id", "criterion_id", *ledger.SAID])


def build(conn: Connection, ctx: Context) -> Demo:
    items, faults = demo_items()
    dataset_id = ensure_dataset(conn, DATASET)
    store_items(conn, dataset_id, items)
    answers = load_catalogue(conn, dataset_id).singles[["item_id", "system"]]
    answers = answers.assign(fault=[faults[key] for key in answers.itertuples(index=False, name=None)])
    sample = samples.draw_sample(conn, ctx, dataset_id, Design(size=_SAMPLE_SIZE), "Simulated sample")
    demo = Demo(dataset_id, rubrics.ensure_published(conn, ctx, RUBRIC), sample.id, answers)

    simulate_round(conn, ctx, demo, sample.id, "Simulated reviews")
    everything = samples.whole_dataset(conn, dataset_id, "single")
    for judge in JUDGES:
        run_id = imported_run(conn, ctx, everything.id, demo.version.id, judge.name)
        ledger.store_scores(conn, run_id, demo.ratings(judge, answers.index.tolist()))

    plan = rounds.Plan(demo.version.id, [ctx.person_id], name="Try it yourself")
    round_id = rounds.add_round(conn, ctx, sample.id, plan)
    rounds.assign(conn, round_id, samples.member_ids(conn, sample.id)[:_NEWCOMER_ITEMS], plan)
    return demo


def simulate_round(conn: Connection, ctx: Context, demo: Demo, sample_id: int, name: str) -> int:
    """Two of the three simulated reviewers rate each member. Returns the round's id."""
    round_id = rounds.add_round(conn, ctx, sample_id, rounds.Plan(demo.version.id, [], 2, name), "imported")
    members = samples.member_ids(conn, sample_id)
    people = ensure_raters(conn, [reviewer.name for reviewer in REVIEWERS])
    for number, reviewer in enumerate(REVIEWERS):
        theirs = [member for place, member in enumerate(members) if place % len(REVIEWERS) != number]
        ratings = demo.ratings(reviewer, theirs).assign(
            person_id=people[reviewer.name], purpose="review", shown="AB"
        )
        ledger.store_reviews(conn, round_id, ratings)
    return round_id
