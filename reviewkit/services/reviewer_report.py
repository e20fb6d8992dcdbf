"""How each reviewer of a round is doing, and where the reviewers differ among themselves."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_columns
from reviewkit.domain.figures import Figure
from reviewkit.domain.gate import WITHHELD
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Criterion
from reviewkit.services import rounds
from reviewkit.services.adjudication import yet_to_rate
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.opinions import Opinions, round_opinions
from reviewkit.stats.panel import NOT_APPLICABLE
from reviewkit.stats.reviewers import ALONE, Standing, share, standings

_own = t.assignment.c


@dataclass(frozen=True)
class Reviewer:
    """One reviewer on one criterion. Progress and time are for whole items."""

    reviewer: str
    criterion: str
    assigned: int
    done: int
    seconds_per_item: float | None
    """The median, of items rated on the card."""
    agreement: Figure
    leniency: Figure
    gold_accuracy: Figure

    @property
    def cells(self) -> dict[str, str]:
        """As a row of a table that people read."""

        def cell(figure: Figure, style: str) -> str:
            return "–" if figure.value is None else f"{figure.text(style)}, n = {figure.n:,}"

        return {
            "reviewer": self.reviewer,
            "done": f"{self.done:,} of {self.assigned:,}",
            "time per item": "–" if self.seconds_per_item is None else f"{self.seconds_per_item:,.1f} s",
            "same score as a colleague": cell(self.agreement, ".0%"),
            "leniency": cell(self.leniency, ".2f"),
            "right on gold": cell(self.gold_accuracy, ".0%"),
        }


@dataclass(frozen=True)
class Split:
    """The items on which reviewers gave just these different answers."""

    answers: tuple[str, ...]
    items: int
    subject_ids: list[int]
    """Those that this person may read: none that they have yet to rate."""

    def __str__(self) -> str:
        return f"{' or '.join(f'“{answer}”' for answer in self.answers)} ({self.items:,})"


@dataclass(frozen=True)
class Disagreement:
    criterion_id: int
    criterion: Criterion
    compared: int
    disputed: int
    adjudicated: int
    alpha: Figure
    splits: list[Split]
    """The commonest first."""


@needs(Permission.READ)
def reviewers(ctx: Context, round_id: int) -> list[Reviewer]:
    progress = rounds.progress(ctx, round_id)[["reviewer", "assigned", "done"]]
    with ctx.db.read() as conn:
        criteria, seconds, gold = (
            round_opinions(conn, round_id),
            _seconds(conn, round_id),
            _gold(conn, round_id),
        )
        sealed = _sealed(conn, round_id)
    found, alone = [], Standing(*[Figure.undefined(WITHHELD if sealed else ALONE, 0)] * 2)
    for each in criteria:
        standing = {} if sealed else standings(each.panel)
        for name, assigned, done in progress.itertuples(index=False):
            hits = np.array(gold[name, each.criterion_id], float)
            accuracy = share(hits, len(hits), "No gold item is rated.")
            figures = (*standing.get(name, alone), accuracy)
            found.append(Reviewer(name, each.criterion.name, assigned, done, seconds.get(name), *figures))
    return found


@needs(Permission.READ)
def disagreements(ctx: Context, round_id: int) -> list[Disagreement]:
    """For each criterion, the most disputed first."""
    with ctx.db.read() as conn:
        criteria = round_opinions(conn, round_id)
        sealed = _sealed(conn, round_id)
        hidden = yet_to_rate(conn, ctx.person_id)
    found = []
    for each in criteria:
        splits = [
            Split(answers, len(ids), [one for one in ids if one not in hidden])
            for answers, ids in sorted(_splits(each).items(), key=lambda split: -len(split[1]))
            if not sealed
        ]
        humans = each.agreement
        counts = each.compared, humans.disputed, humans.adjudicated
        alpha = Figure.undefined(WITHHELD) if sealed else humans.alpha
        found.append(Disagreement(each.criterion_id, each.criterion, *counts, alpha, splits))
    return sorted(found, key=lambda each: -each.disputed / (each.compared or 1))


def _sealed(conn: Connection, round_id: int) -> bool:
    """Read after each rating, any figure that depends on the scores would give them away one by one."""
    return bool(fetch(conn, t.sample, fetch(conn, t.review_round, round_id).sample_id).sealed)


def _splits(opinions: Opinions) -> dict[tuple[str, ...], list[int]]:
    """The disputed subjects, by the different answers that each got."""
    panel = opinions.panel
    labels = np.array([*(level.label for level in panel.scale.levels), "Not applicable"])
    answers = panel.reviews.where(panel.reviews.status <= NOT_APPLICABLE)
    given = np.zeros((len(panel.subjects), len(labels)), bool)
    given[answers.item, answers.level] = True  # the level of "Not applicable" is -1
    disputed = pd.DataFrame(given, panel.subjects)[panel.disputed].sort_index()
    alike = disputed.groupby(list(disputed), sort=False)
    return {tuple(labels[rows.iloc[0].to_numpy()].tolist()): rows.index.tolist() for _, rows in alike}


def _seconds(conn: Connection, round_id: int) -> dict[str, float]:
    # With "+ 0" SQLite reads the ratings in the order in which they lie.
    query = select(_own.id, _own.person_id, t.rating.c.seconds)
    query = query.join_from(t.rating, t.assignment, _own.id == t.rating.c.assignment_id + 0)
    query = query.where(_own.round_id + 0 == round_id, _own.purpose == "review", _own.done)
    timed = read_columns(conn, query.where(t.rating.c.seconds.is_not(None), t.rating.c.outcome != "skipped"))
    medians = timed.groupby(["person_id", "id"])["seconds"].sum().groupby("person_id").median()
    names = select(*t.person.c["id", "name"]).where(t.person.c.id.in_(medians.index.tolist()))
    return {name: float(medians[person_id]) for person_id, name in conn.execute(names)}


def _gold(conn: Connection, round_id: int) -> dict[tuple[str, int], list[bool]]:
    """By reviewer and criterion id, whether each gold item got the right answer. A skip is no answer."""
    query = select(t.person.c.name, _own.id, _own.earlier, *t.rating.c["criterion_id", "outcome", "value"])
    query = query.select_from(t.assignment.join(t.person).join(t.rating))
    query = query.where(_own.round_id == round_id, _own.purpose == "gold").order_by(t.rating.c.revision)
    hits = defaultdict(list)
    for row in {(row.id, row.criterion_id): row for row in conn.execute(query)}.values():
        if (right := row.earlier.get(str(row.criterion_id))) and row.outcome != "skipped":
            hits[row.name, row.criterion_id].append(row.value == right[0]["value"])
    return hits
