"""What an owner weighs before approving a rubric version: what changed, and how well experts agreed."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.figures import Figure
from reviewkit.domain.rubric import Criterion
from reviewkit.services.opinions import Opinions, load_opinions
from reviewkit.services.rubrics import Change, RubricVersion, changes

_CHANGES = {
    "new": "is new.",
    "kept": "is worded as before.",
    "removed": "is removed.",
    "clarified": (
        "is reworded. The lead declared that this only clarifies it, so earlier ratings still count."
    ),
    "reworded": "is reworded, and not as a mere clarification, so experts rate it afresh.",
    "restructured": "has other levels or shows other evidence, so experts rate it afresh.",
}
_RELIABLE, _TENTATIVE = 0.8, 0.667


@dataclass(frozen=True)
class Difference:
    name: str
    change: Change | Literal["clarified", "removed"]
    before: Criterion | None
    after: Criterion | None

    def __str__(self) -> str:
        moved = self.before and self.after and _pass_mark(self.before) != _pass_mark(self.after)
        return f"“{self.name}” {_CHANGES[self.change]}" + " Which levels pass has changed." * bool(moved)


@dataclass(frozen=True)
class Consistency:
    """The experts on one criterion, over every open sample."""

    criterion: str
    compared: int
    """Items that two or more of them answered."""
    disputed: int
    other_wording: int
    """Ratings given before or after a clarification."""
    alpha: Figure

    def __str__(self) -> str:
        if not self.compared:
            return (
                f"“{self.criterion}”: no item has been rated by two experts, so nobody knows if they read "
                "it alike."
            )
        alike = f"They gave the same answer on {self.compared - self.disputed:,} of {self.compared:,} items"
        score = f", and score {self.alpha.text('.2f')} where 0 is chance and 1 is perfect"
        score *= self.alpha.value is not None
        other = f" Of their ratings, {self.other_wording:,} were given under other wording."
        other *= bool(self.other_wording)
        return f"“{self.criterion}”: {self._verdict}. {alike}{score}.{other}"

    @property
    def _verdict(self) -> str:
        value, low, high = self.alpha.value, self.alpha.low, self.alpha.high
        if value is None or low is None or high is None:
            return "there are too few ratings, or too little variety in them, to say how well experts agree"
        if low >= _TENTATIVE:
            return "experts agree well" if value >= _RELIABLE else "experts agree fairly well"
        if high < _TENTATIVE:
            return "experts often differ, so the wording may be unclear"
        return (
            f"experts seem to {'agree' if value >= _TENTATIVE else 'differ often'}, but more ratings are "
            "needed to be sure"
        )


def differences(version: RubricVersion, earlier: RubricVersion) -> list[Difference]:
    before = {each.criterion.name: each for each in earlier.criteria}
    changed = changes(version.rubric, earlier.rubric)
    found = []
    for each in version.criteria:
        name = each.criterion.name
        old = before.pop(name, None)
        clarified = old and changed[name] == "reworded" and old.measure_id == each.measure_id
        change = "clarified" if clarified else changed[name]
        found.append(Difference(name, change, old.criterion if old else None, each.criterion))
    return found + [Difference(name, "removed", old.criterion, None) for name, old in before.items()]


def _pass_mark(criterion: Criterion) -> tuple[float | None, bool]:
    return criterion.scale.pass_level, criterion.scale.higher_is_better


def load_consistency(conn: Connection, version: RubricVersion) -> list[Consistency]:
    rated = (
        select(t.sample.c.dataset_id)
        .distinct()
        .select_from(t.sample.join(t.review_round).join(t.rubric_version))
    )
    dataset_ids = conn.scalars(rated.where(t.rubric_version.c.name == version.rubric.name)).all()
    found = []
    for each in version.criteria:
        tables = [load_opinions(conn, dataset_id, version, each).ratings for dataset_id in dataset_ids]
        if not any(map(len, tables)):
            found.append(
                Consistency(each.criterion.name, 0, 0, 0, Figure.undefined("Nobody has rated it.", 0))
            )
            continue
        # Sampling weights mean nothing across datasets.
        ratings = pd.concat(tables).assign(stratum="", inclusion_probability=float("nan"))
        opinions = Opinions(each.id, each.criterion, ratings)
        found.append(
            Consistency(
                each.criterion.name,
                compared=opinions.compared,
                disputed=opinions.agreement.disputed,
                other_wording=int(opinions.reviews["earlier_wording"].sum()),
                alpha=opinions.agreement.alpha,
            )
        )
    return found
