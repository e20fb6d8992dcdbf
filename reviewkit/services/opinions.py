"""What the experts said on a criterion, and where they differ. Judges play no part here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_columns
from reviewkit.domain.agreement import HumanAgreement
from reviewkit.domain.rubric import Criterion
from reviewkit.services.catalogue import among
from reviewkit.services.context import fetch
from reviewkit.services.evidence import Selection, load_rated_samples, load_ratings
from reviewkit.services.measures import Measure
from reviewkit.services.memory import Memory, moment
from reviewkit.services.rubrics import PublishedCriterion, RubricVersion, load_version
from reviewkit.stats.humans import human_agreement
from reviewkit.stats.panel import NOT_APPLICABLE, Panel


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
        return human_agreement(replace(self.panel))  # a copy, so that its megabytes of draws are not kept

    @property
    def unsettled(self) -> "pd.Index[int]":
        """The subjects whose reviewers differ, and that have no ruling."""
        return self.panel.subjects[self.panel.disputed & ~self.panel.adjudicated]

    @property
    def right_answers(self) -> "pd.Series[float]":
        """By subject: a ruling, or the score that two or more reviewers gave with nobody differing."""
        panel, reference = self.panel, self.panel.reference
        unanimous = panel.has(panel.votes.item[panel.votes.amount > 1]) & ~panel.disputed
        sure = reference.where((unanimous | panel.adjudicated)[reference.item] & (reference.amount == 1))
        return pd.Series(panel.values[sure.level], index=panel.subjects.take(sure.item))

    @cached_property
    def compared(self) -> int:
        """How many subjects two or more reviewers answered."""
        reviews = self.panel.reviews
        return int((np.bincount(reviews.item[reviews.status <= NOT_APPLICABLE]) > 1).sum())

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """The reviewers' answers, without skips and rulings."""
        answered = self.ratings["outcome"].isin(["scored", "not_applicable"])
        return self.ratings[answered & ~self.ratings["adjudicator"]]


_rounds: Memory[list[Opinions]] = Memory(2)


def load_opinions(
    conn: Connection,
    dataset_id: int,
    version: RubricVersion,
    criterion: PublishedCriterion,
    sample_id: int | None = None,
    *,
    notes_on: Sequence[int] | None = None,
) -> Opinions:
    """From this sample, which may be sealed, or by default from all the dataset's open ones.

    `notes_on` keeps only those subjects, and adds their notes.
    """
    measure = Measure(
        criterion.measure_id, criterion.criterion.name, criterion.id, criterion.criterion, version
    )
    samples = [sample_id] if sample_id else [s.id for s in load_rated_samples(conn, dataset_id, measure)]
    selection = Selection(dataset_id, measure, tuple(samples), judges=False)
    ratings = load_ratings(conn, selection, notes=notes_on is not None, subject_ids=notes_on)
    return Opinions(criterion.id, criterion.criterion, ratings)


def round_opinions(conn: Connection, round_id: int) -> list[Opinions]:
    """For each criterion, everyone's word on the round's items, with other rounds' on the same sample."""

    def read() -> list[Opinions]:
        query = select(t.assignment.c.subject_id).filter_by(round_id=round_id, purpose="review")
        items = read_columns(conn, query)["subject_id"].drop_duplicates()
        found = []
        for each in read_round(conn, round_id):
            own = among(each.ratings["subject"], items)
            found.append(each if own.all() else replace(each, ratings=each.ratings[own]))
        return found

    return _rounds.get(round_id, moment(conn), read)


def read_round(
    conn: Connection, round_id: int, notes_on: Sequence[int] | None = None, criterion_id: int | None = None
) -> list[Opinions]:
    """On the round's sample, for each of its criteria or just one. `notes_on` is as for `load_opinions`."""
    round_ = fetch(conn, t.review_round, round_id)
    sample, version = fetch(conn, t.sample, round_.sample_id), load_version(conn, round_.rubric_version_id)
    return [
        load_opinions(conn, sample.dataset_id, version, each, sample.id, notes_on=notes_on)
        for each in version.criteria_for(sample.mode)
        if criterion_id in (None, each.id)
    ]


def anonymous(ratings: pd.DataFrame) -> dict[int, list[dict[str, Any]]]:
    """By subject, what each rater said, in an order that says nothing of who they are."""
    rows = ratings.assign(shown=ratings.get("order", "AB")).sort_values(["value", "note"])
    columns = ("subject", "outcome", "value", "note", "shown")
    said: dict[int, list[dict[str, Any]]] = {}
    for subject, outcome, value, note, shown in zip(*(rows[name].tolist() for name in columns), strict=True):
        score = value if outcome == "scored" else None
        said.setdefault(subject, []).append(
            {"outcome": outcome, "value": score, "note": note, "shown": shown}
        )
    return said
