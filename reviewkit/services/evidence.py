"""Reads the workspace's ratings into the tables that statistics and exports take (see domain/ratings.py)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, case, exists, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import is_among, read_frame
from reviewkit.domain.errors import Forbidden
from reviewkit.domain.items import Subject
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import RATING_COLUMNS, VERDICT_COLUMNS
from reviewkit.domain.rubric import Mode
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, needs
from reviewkit.services.last_words import coded, criteria_of, load_last_words
from reviewkit.services.measures import Measure
from reviewkit.services.memory import Memory, moment, once_per_read
from reviewkit.services.revisions import load_revisions
from reviewkit.services.samples import Sample, load_samples
from reviewkit.services.scopes import load_scope
from reviewkit.services.subjects import load_subjects

_tables: Memory[pd.DataFrame] = Memory(2)


@dataclass(frozen=True)
class Selection:
    """People's ratings from these samples, beside every judge's from the population they were drawn from."""

    dataset_id: int
    measure: Measure
    sample_ids: tuple[int, ...]
    """Pooling several loses their inclusion probabilities, and with them any estimate for the dataset."""
    where: tuple[str, str] | None = None
    """A metadata field and the value to keep."""
    judges: bool = True
    """False reads only people's ratings, which is quicker."""
    whole_dataset: bool = False
    """Keep judges' scores from outside the sample's population too, which also loses the probabilities."""


@dataclass(frozen=True)
class Case:
    """A subject with what everyone said about it."""

    subject: Subject
    ratings: pd.DataFrame


@needs(Permission.READ)
def rated_samples(ctx: Context, dataset_id: int, measure: Measure) -> list[Sample]:
    """The open samples with people's ratings on this measure, the most rated first."""
    with ctx.db.read() as conn:
        return load_rated_samples(conn, dataset_id, measure)


@needs(Permission.READ)
def default_selection(ctx: Context, dataset_id: int, measure: Measure) -> Selection:
    """The most rated open sample. Samples are pooled only on request."""
    return Selection(dataset_id, measure, tuple(s.id for s in rated_samples(ctx, dataset_id, measure)[:1]))


@needs(Permission.READ)
def ratings(ctx: Context, selection: Selection, *, notes: bool = False) -> pd.DataFrame:
    """The ratings table, or for a pair criterion the verdicts table. `subject` is the subject's id.

    It also has `earlier_wording`, `source_id` (the person or judge version) and `row_id` (its own).
    Without notes, the ratings table has its text in categories, which take far less memory.
    """
    with ctx.db.read() as conn:
        _refuse_sealed(conn, selection)
        table = _tables.get(selection, moment(conn), lambda: load_ratings(conn, selection))
        return with_notes(conn, table) if notes else table.copy(deep=False)


@needs(Permission.READ)
def cases(ctx: Context, selection: Selection, subject_ids: Sequence[int]) -> list[Case]:
    """A page of subjects to read, with notes and reasoning."""
    ids = [int(each) for each in subject_ids]
    with ctx.db.read() as conn:
        _refuse_sealed(conn, selection)
        table = load_ratings(conn, selection, notes=True, subject_ids=ids)
        subjects = load_subjects(conn, ids)
    return [Case(subjects[each], table[table["subject"] == each]) for each in ids]


@needs(Permission.READ)
def slices(ctx: Context, dataset_id: int) -> dict[str, list[str]]:
    """The fields to slice or stratify by, with their values."""
    with ctx.db.read() as conn:
        fields = load_catalogue(conn, dataset_id).fields
    values = {name: list(column.cat.categories) for name, column in fields.items()}
    return {str(name): found for name, found in values.items() if len(found) > 1}


@needs(Permission.READ)
def field_values(ctx: Context, dataset_id: int, field: str) -> "pd.Series[str]":
    """By subject id."""
    with ctx.db.read() as conn:
        return load_catalogue(conn, dataset_id).field(field)


@needs(Permission.READ)
def read_ahead(ctx: Context) -> None:
    """Have the newest dataset in memory, since pages open on it. When it is there, this costs little."""
    with ctx.db.read() as conn:
        if dataset_id := conn.scalar(select(func.max(t.dataset.c.id))):
            load_catalogue(conn, dataset_id)
            load_revisions(conn, dataset_id, "human", ())
            load_revisions(conn, dataset_id, "judge", ())


def load_rated_samples(
    conn: Connection, dataset_id: int, measure: Measure, *, sealed: bool = False
) -> list[Sample]:
    versions = frozenset(each.rubric_version_id for each in criteria_of(conn)[measure.id])
    return list(_rated_samples(conn, dataset_id, versions, measure.criterion.mode, sealed))


@once_per_read
def _rated_samples(
    conn: Connection, dataset_id: int, versions: frozenset[int], mode: Mode, sealed: bool
) -> list[Sample]:
    query = (
        select(t.sample.c.id)
        .select_from(t.sample.join(t.review_round))
        .where(t.sample.c.dataset_id == dataset_id, t.sample.c.sealed == sealed)
        .where(t.sample.c.mode == mode, t.review_round.c.rubric_version_id.in_(versions))
    )
    rated = query.where(exists().where(t.assignment.c.round_id == t.review_round.c.id, t.assignment.c.done))
    samples = load_samples(conn, t.sample.c.id.in_(conn.scalars(rated).all()))
    if len(samples) > 1:  # counting is the slow part
        counts = query.join(t.assignment).where(t.assignment.c.done).add_columns(func.count())
        done = {sample_id: count for sample_id, count in conn.execute(counts.group_by(t.sample.c.id))}
        samples.sort(key=lambda sample: -done.get(sample.id, 0))
    return samples


def load_ratings(
    conn: Connection, selection: Selection, *, notes: bool = False, subject_ids: Sequence[int] | None = None
) -> pd.DataFrame:
    """As `ratings`, sealed samples included. What comes from those may leave the services only summed up."""
    measure, mode = selection.measure, selection.measure.criterion.mode
    alone = len(selection.sample_ids) == 1 and not selection.whole_dataset
    only = None if subject_ids is None else tuple(subject_ids)
    subjects = load_scope(
        conn, selection.dataset_id, mode, selection.sample_ids[0] if alone else None, selection.where, only
    )
    said = load_last_words(
        conn, selection.dataset_id, measure, selection.sample_ids, only, judges=selection.judges
    )
    place = subjects.index.get_indexer(pd.Index(said["subject"]))
    if (place < 0).any():
        said, place = said[place >= 0].reset_index(drop=True), place[place >= 0]
    everywhere = np.zeros(len(said), int)
    columns = {
        **dict(said.items()),
        **{name: column.array.take(place) for name, column in subjects.items()},
        "metric": coded([measure.name], everywhere),
        "note": coded([""], everywhere),
    }
    names = (
        *(VERDICT_COLUMNS if mode == "pair" else RATING_COLUMNS),
        "earlier_wording",
        "source_id",
        "row_id",
    )
    table = pd.DataFrame({name: columns[name] for name in names}, copy=False)
    if notes:
        return with_notes(conn, table)
    return as_text(table) if mode == "pair" else table


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """With plain text for its categories, which cannot be joined, or given a new value."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))


def with_notes(conn: Connection, table: pd.DataFrame) -> pd.DataFrame:
    """Rows of `load_ratings` with their notes and reasoning, which are most of a rating's size."""
    own = case((t.rating.c.note == "", t.assignment.c.note), else_=t.rating.c.note)
    scores = t.judge_call if "order" in table else t.rating
    sources = {
        "human": (t.rating, select(t.rating.c.id, own.label("note")).join(t.assignment).where(own != "")),
        "judge": (scores, select(scores.c.id, scores.c.note).where(scores.c.note != "")),
    }
    notes = np.full(len(table), "", object)
    for kind, (source, query) in sources.items():
        places = np.flatnonzero(table["kind"] == kind)
        ids = table["row_id"].to_numpy()[places]
        found = read_frame(conn, query.where(is_among(conn, source.c.id, np.sort(ids).tolist())))
        notes[places[pd.Index(ids).get_indexer(pd.Index(found["id"]))]] = found["note"]
    return as_text(table).assign(note=pd.array(notes, dtype="str"))


def _refuse_sealed(conn: Connection, selection: Selection) -> None:
    for sample in load_samples(conn, t.sample.c.id.in_(selection.sample_ids), t.sample.c.sealed):
        raise Forbidden(f"“{sample.name}” is sealed for sign-off, so its ratings are not shown.")
