"""Stores ratings that arrive many at once: from a file, a workbook or a Bedrock job.

Each function takes a row per rating with subject_id, criterion_id, outcome, value, reason and note. A
rating equal to the current one is passed over, and any other becomes the next revision.
"""

import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import BATCH, AnySelect, insert_frame, read_frame
from reviewkit.db.tables.base import now
from reviewkit.domain.ratings import ONE_ORDER, Rating, combine_orders

SAID = ["outcome", "value", "reason", "note"]


def store_reviews(conn: Connection, round_id: int, ratings: pd.DataFrame) -> int:
    """People's ratings, which also have person_id, purpose and shown. Returns how many were stored."""
    key = ["subject_id", "person_id", "purpose"]
    own = t.assignment.c
    stored = select(own.id.label("assignment_id"), *own[*key]).filter_by(round_id=round_id)
    assignments = read_frame(conn, stored)
    new = ratings.drop_duplicates(key).merge(assignments, on=key, how="left")
    new = new.loc[new["assignment_id"].isna(), [*key, "shown"]]
    if not new.empty:
        insert_frame(conn, t.assignment, new.assign(round_id=round_id, position=new["subject_id"], done=True))
        assignments = read_frame(conn, stored)
    current = select(t.rating).join(t.assignment).where(own.round_id == round_id)
    return _append(conn, ratings.merge(assignments, on=key), "assignment_id", current)


def store_scores(conn: Connection, run_id: int, ratings: pd.DataFrame) -> int:
    """A judge's ratings. Returns how many were stored."""
    return _append(conn, ratings.assign(run_id=run_id), "run_id", select(t.rating).filter_by(run_id=run_id))


def store_verdicts(conn: Connection, run_id: int, verdicts: pd.DataFrame) -> int:
    """A judge's verdicts on pairs, a row for each order `shown`. Returns how many were stored."""
    key = ["subject_id", "criterion_id", "shown"]
    calls = (
        select(*t.judge_call.c["attempt", *key, *SAID]).filter_by(run_id=run_id).order_by(t.judge_call.c.id)
    )
    new = _changed(verdicts, read_frame(conn, calls), key, "attempt")
    insert_frame(conn, t.judge_call, new.assign(run_id=run_id))
    orders: dict[tuple[int, int], dict[str, Rating]] = {}
    for _, subject_id, criterion_id, shown, *said in conn.execute(calls):
        orders.setdefault((subject_id, criterion_id), {})[shown] = Rating(*said)
    combined = [
        (*pair, r.outcome, r.value, r.reason, r.note)
        for pair, r in zip(orders, map(_combined, orders.values()), strict=True)
    ]
    store_scores(conn, run_id, pd.DataFrame(combined, columns=[*key[:2], *SAID]))
    return len(new)


def same_as(left: pd.DataFrame, right: pd.DataFrame) -> "pd.Series[bool]":
    """Row by row, whether two aligned tables say the same."""
    values = left["value"].astype(float), right["value"].astype(float)
    same = (values[0] == values[1]) | (values[0].isna() & values[1].isna())
    return (
        same
        & (left["outcome"].astype(str) == right["outcome"].astype(str))
        & (left["note"].astype(str) == right["note"].astype(str))
    )


def _combined(orders: dict[str, Rating]) -> Rating:
    if len(orders) == 2:
        return combine_orders(orders["AB"], orders["BA"])
    [only] = orders.values()
    return Rating(only.outcome, only.value, only.reason or ONE_ORDER, only.note)


def _append(conn: Connection, ratings: pd.DataFrame, source: str, stored: AnySelect) -> int:
    key = [source, "subject_id", "criterion_id"]
    if len(subjects := ratings["subject_id"].unique().tolist()) <= BATCH:  # a small part of a large run
        stored = stored.where(
            t.rating.c.subject_id.in_(subjects),
            t.rating.c.criterion_id.in_(ratings["criterion_id"].unique().tolist()),
        )
    current = read_frame(
        conn, stored.with_only_columns(*t.rating.c["revision", *key, *SAID]).order_by(t.rating.c.id)
    )
    new = _changed(ratings, current, key, "revision")
    insert_frame(conn, t.rating, new.assign(created_at=f"{now():%Y-%m-%d %H:%M:%S.%f}"))
    return len(new)


def _changed(rows: pd.DataFrame, stored: pd.DataFrame, key: list[str], counter: str) -> pd.DataFrame:
    """The rows that say something new, numbered after the last stored row with their key."""
    rows = rows[[*key, *SAID]].drop_duplicates(key, keep="last").reset_index(drop=True)
    if stored.empty:
        return rows.assign(**{counter: 1})
    before = rows[key].merge(stored.drop_duplicates(key, keep="last"), on=key, how="left")
    return rows.assign(**{counter: before[counter].fillna(0).astype(int) + 1})[~same_as(rows, before)]
