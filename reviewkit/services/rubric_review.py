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


@dataclass(frozen=True)
class Difference:
    name: str
    change: Change | Literal["clarified", "removed"]
    before: Criterion | None
    after: Criterion | None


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


def load_consistency(conn: Connection, version: RubricVersion) -> list[Consistency]:
    rated = select(t.sample.c.dataset_id).distinct().join(t.review_round).join(t.rubric_version)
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
                compared=int((opinions.reviews["subject"].value_counts() > 1).sum()),
                disputed=opinions.agreement.disputed,
                other_wording=int(opinions.reviews["earlier_wording"].sum()),
                alpha=opinions.agreement.alpha,
            )
        )
    return found
