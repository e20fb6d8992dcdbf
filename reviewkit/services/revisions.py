"""Every revision of a dataset's ratings, without their notes.

Ratings are only ever added. So they are read once and kept in memory, and a later read fetches the newest.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Table, case, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnySelect, read_columns
from reviewkit.db.database import only_reads
from reviewkit.domain.ratings import OUTCOMES
from reviewkit.services.memory import Memory, count_ratings, once_per_read

# PostgreSQL commits ids out of order, so a gap among the last few may yet fill. They are always read again.
_UNSETTLED = 1_000
_own = t.rating.c
Kind = Literal["human", "judge"]


@dataclass(frozen=True)
class _Settled:
    """Ratings up to an id. They hold while the workspace has the same number up to there."""

    last_id: int = 0
    in_workspace: int = 0
    by_criterion: dict[int, pd.DataFrame] = field(default_factory=dict)


_kept: Memory[list[_Settled]] = Memory(6)


def select_said(table: Table) -> AnySelect:
    """From ratings or judge calls: id, subject_id, criterion_id, value, reason, and the outcome's place."""
    outcome = case({name: place for place, name in enumerate(OUTCOMES)}, value=table.c.outcome)
    return select(*table.c["id", "subject_id", "criterion_id", "value", "reason"], outcome.label("outcome"))


def load_revisions(
    conn: Connection,
    dataset_id: int,
    kind: Kind,
    criterion_ids: Collection[int],
    subject_ids: Sequence[int] | None = None,
) -> pd.DataFrame:
    """The columns of `select_said`, oldest first. Never change the table.

    A judge's also have run_id. People's, which are reviews and rulings, have round_id, person_id,
    adjudicator and swapped.
    """
    if subject_ids is None and only_reads(conn):
        settled, newer = _topped_up(conn, dataset_id, kind)
        newer = newer.take(np.flatnonzero(np.isin(newer["criterion_id"], list(criterion_ids))))
        parts = [settled[each] for each in criterion_ids if each in settled]
        return _in_order(parts[0] if len(parts) == 1 and newer.empty else pd.concat([*parts, newer]))
    query = _query(dataset_id, kind).where(_own.criterion_id.in_(criterion_ids))
    if subject_ids is not None:
        query = query.where(_own.subject_id.in_(subject_ids))
    return _in_order(read_columns(conn, query))


@once_per_read
def _topped_up(conn: Connection, dataset_id: int, kind: Kind) -> tuple[dict[int, pd.DataFrame], pd.DataFrame]:
    """The settled ratings by criterion id, and the newer ones."""

    def count_up_to(last_id: int) -> int:
        return count_ratings(conn) - conn.execute(select(func.count()).where(_own.id > last_id)).scalar_one()

    # Deleting a dataset is the one way to lose ratings, and a late commit could make up their number.
    datasets = conn.engine, conn.scalar(select(t.workspace.c.uid)), set(conn.scalars(select(t.dataset.c.id)))
    kept = _kept.get((dataset_id, kind), datasets, lambda: [_Settled()])
    settled = kept[0]
    if settled.last_id and count_up_to(settled.last_id) != settled.in_workspace:
        settled = _Settled()
    newer = _in_order(read_columns(conn, _query(dataset_id, kind).where(_own.id > settled.last_id)))
    last_id = (conn.scalar(select(func.max(_own.id))) or 0) - _UNSETTLED
    if last_id > settled.last_id + _UNSETTLED:
        by_criterion, split = dict(settled.by_criterion), newer["id"].searchsorted(last_id, "right")
        for key, rows in newer.iloc[:split].groupby("criterion_id"):
            criterion_id = cast(int, key)
            by_criterion[criterion_id] = pd.concat([by_criterion.get(criterion_id), rows])
        settled = kept[0] = _Settled(last_id, count_up_to(last_id), by_criterion)
        newer = newer.iloc[split:]
    return settled.by_criterion, newer


def _query(dataset_id: int, kind: Kind) -> AnySelect:
    query = select_said(t.rating)
    owners = t.review_round if kind == "human" else t.run
    ids = select(owners.c.id).join(t.sample).filter_by(dataset_id=dataset_id)
    # With "+ 0" SQLite reads the ratings in the order in which they lie, twice as fast as through an index.
    if kind == "judge":
        return query.add_columns(_own.run_id).where((_own.run_id + 0).in_(ids))
    given = t.assignment.c
    return (
        query.add_columns(given.round_id, given.person_id)
        .add_columns((given.purpose == "adjudicate").label("adjudicator"))
        .add_columns((given.shown == "BA").label("swapped"))
        .join(t.assignment, given.id == _own.assignment_id + 0)
        .where((given.round_id + 0).in_(ids), given.purpose.in_(["review", "adjudicate"]))
    )


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows if rows["id"].is_monotonic_increasing else rows.sort_values("id")
