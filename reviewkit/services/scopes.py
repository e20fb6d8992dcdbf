"""The subjects that a sample speaks for, with the design by which it was drawn from them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_columns
from reviewkit.domain.rubric import Mode
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import fetch
from reviewkit.services.memory import Memory, last_change, once_per_read
from reviewkit.services.parts import drawable

_own = t.sample_member.c
_members: Memory[pd.DataFrame] = Memory(6)


@once_per_read
def load_members(conn: Connection, sample_id: int) -> pd.DataFrame:
    """By subject id: stratum and inclusion_probability. Never change the table."""
    size = conn.scalar(select(func.count()).where(_own.sample_id == sample_id))
    return _members.get(sample_id, (last_change(conn), size), lambda: _read_members(conn, sample_id, None))


@once_per_read
def load_scope(
    conn: Connection,
    dataset_id: int,
    mode: Mode,
    sample_id: int | None,
    where: tuple[str, str] | None,
    only: tuple[int, ...] | None,
) -> pd.DataFrame:
    """By subject id, the ratings table's columns about the subject. Without a sample, the whole dataset."""
    catalogue = load_catalogue(conn, dataset_id)
    subjects = catalogue.described(mode)
    if sample_id is None:
        subjects = _keep(subjects, only).assign(stratum=np.nan, inclusion_probability=np.nan)
    else:
        sample = fetch(conn, t.sample, sample_id)
        population = catalogue.of(mode, sample.design.get("systems", ())).loc[: sample.last_subject_id]
        if sample.method != "imported":  # whose file may rate any turn
            population = drawable(population, mode)
        members = load_members(conn, sample_id) if only is None else _read_members(conn, sample_id, only)
        if sample.design.get("random_sample"):
            members = _drawn_at_random(conn, sample_id, members, len(population))
        if len(population) < len(subjects):
            subjects = subjects.loc[population.index]
        subjects = _keep(subjects, only).join(members)
    if where:
        subjects = subjects[catalogue.field(where[0]).reindex(subjects.index) == where[1]]
    return subjects.assign(stratum=subjects["stratum"].astype("str").fillna("").astype("category"))


def _keep(subjects: pd.DataFrame, only: Sequence[int] | None) -> pd.DataFrame:
    return subjects if only is None else subjects[subjects.index.isin(only)]


def _drawn_at_random(
    conn: Connection, sample_id: int, members: pd.DataFrame, population: int
) -> pd.DataFrame:
    """The user's word gives every member the same chance, unless the file gave chances of its own."""
    counts = select(func.count(), func.count(_own.inclusion_probability)).filter_by(sample_id=sample_id)
    size, given = conn.execute(counts).one()
    return members if given else members.assign(inclusion_probability=size / population)


def _read_members(conn: Connection, sample_id: int, only: Sequence[int] | None) -> pd.DataFrame:
    query = select(*_own["subject_id", "stratum", "inclusion_probability"]).filter_by(sample_id=sample_id)
    members = read_columns(conn, query if only is None else query.where(_own.subject_id.in_(only)))
    return members.set_index("subject_id")
