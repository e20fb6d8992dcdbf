"""What the experts said on a criterion, and where they differ. Judges play no part here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from reviewkit.domain.agreement import HumanAgreement
from reviewkit.domain.rubric import Criterion
from reviewkit.services.evidence import Selection, load_rated_samples, load_ratings
from reviewkit.services.measures import Measure
from reviewkit.services.rubrics import PublishedCriterion, RubricVersion
from reviewkit.stats.humans import human_agreement
from reviewkit.stats.panel import Panel


@dataclass(frozen=True)
class Opinions:
    criterion_id: int
    criterion: Criterion
    ratings: pd.DataFrame
    """People's rows of the ratings table."""

    @cached_property
    def panel(self) -> Panel:
        return Panel.of(self.ratings, self.criterion.scale)

    @cached_property
    def agreement(self) -> HumanAgreement:
        return human_agreement(self.panel)

    @property
    def unsettled(self) -> "pd.Index[int]":
        """The subjects whose reviewers differ, and that have no ruling."""
        return self.panel.subjects[self.panel.disputed & ~self.panel.adjudicated]

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """The reviewers' answers, without skips and rulings."""
        answered = self.ratings["outcome"].isin(["scored", "not_applicable"])
        return self.ratings[answered & ~self.ratings["adjudicator"]]


def load_opinions(
    conn: Connection,
    dataset_id: int,
    version: RubricVersion,
    criterion: PublishedCriterion,
    sample_id: int | None = None,
    *,
    notes: bool = False,
) -> Opinions:
    """From this sample, which may be sealed, or by default from all the dataset's open ones."""
    measure = Measure(
        criterion.measure_id, criterion.criterion.name, criterion.id, criterion.criterion, version
    )
    samples = [sample_id] if sample_id else [s.id for s in load_rated_samples(conn, dataset_id, measure)]
    ratings = load_ratings(conn, Selection(dataset_id, measure, tuple(samples)), notes=notes)
    return Opinions(criterion.id, criterion.criterion, ratings[ratings["kind"] == "human"])


def anonymous(ratings: pd.DataFrame) -> dict[int, list[dict[str, Any]]]:
    """By subject, what each rater said, in an order that says nothing of who they are."""
    rows = ratings.assign(shown=ratings.get("order", "AB")).sort_values(["value", "note"])
    columns: Sequence[str] = ("subject", "outcome", "value", "note", "shown")
    said: dict[int, list[dict[str, Any]]] = {}
    for subject, outcome, value, note, shown in zip(*(rows[name].tolist() for name in columns), strict=True):
        score = value if outcome == "scored" else None
        said.setdefault(subject, []).append(
            {"outcome": outcome, "value": score, "note": note, "shown": shown}
        )
    return said
