"""Reads the workspace's ratings into the tables that statistics and exports take (see domain/ratings.py)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Table, case, exists, func, literal, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnySelect, batches, read_columns
from reviewkit.domain.errors import Forbidden
from reviewkit.domain.items import Subject
from reviewkit.domain.judge import judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import RATING_COLUMNS, VERDICT_COLUMNS, WORKED_EXAMPLE
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.measures import Measure
from reviewkit.services.memory import Memory, moment
from reviewkit.services.samples import Sample, load_samples
from reviewkit.services.seen import load_seen
from reviewkit.services.subjects import load_subjects

EARLIER_WORDING = " (earlier wording)"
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
    """
    with ctx.db.read() as conn:
        _refuse_sealed(conn, selection)
        table = _tables.get((moment(conn), selection), lambda: load_ratings(conn, selection))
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


def load_rated_samples(
    conn: Connection, dataset_id: int, measure: Measure, *, sealed: bool = False
) -> list[Sample]:
    versions = select(t.criterion.c.rubric_version_id).filter_by(measure_id=measure.id)
    query = (
        select(t.sample.c.id)
        .select_from(t.sample.join(t.review_round))
        .where(t.sample.c.dataset_id == dataset_id, t.sample.c.sealed == sealed)
        .where(t.sample.c.mode == measure.criterion.mode, t.review_round.c.rubric_version_id.in_(versions))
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
    query = select(t.criterion.c.id, t.criterion.c.wording).filter_by(measure_id=measure.id)
    wordings = {criterion_id: wording for criterion_id, wording in conn.execute(query)}
    earlier = [each for each, wording in wordings.items() if wording != wordings[measure.criterion_id]]

    def read(query: AnySelect, source: Table) -> pd.DataFrame:
        query = query.add_columns(*source.c["id", "subject_id", "criterion_id", "outcome", "value", "reason"])
        query = query.where(source.c.criterion_id.in_(wordings))
        if subject_ids is not None:
            query = query.where(source.c.subject_id.in_(subject_ids))
        rows = read_columns(conn, query)
        rows = rows.astype({"id": int, "subject_id": int, "source_id": int})
        rows = rows if "order" in rows else rows.assign(order="AB")
        return rows.assign(earlier_wording=rows["criterion_id"].isin(earlier)).sort_values("id")

    scores = t.judge_call if mode == "pair" else t.rating
    people = _name_people(conn, read(_by_people(selection), t.rating))
    judges = _name_judges(conn, read(_by_judges(selection, scores), scores))
    judges = _without_seen(conn, selection, judges)
    table = pd.concat([people, judges], ignore_index=True).astype({"adjudicator": bool})
    table = table.join(_subjects(conn, selection, subject_ids), on="subject_id", how="inner")
    table = table.assign(subject=table["subject_id"], metric=measure.name, note="", row_id=table["id"])
    columns = VERDICT_COLUMNS if mode == "pair" else RATING_COLUMNS
    text = {
        name: "str" for name in ("rater", "kind", "outcome", "reason", "note", "order") if name in columns
    }
    table = table[[*columns, "earlier_wording", "source_id", "row_id"]].astype(text).reset_index(drop=True)
    return with_notes(conn, table) if notes else table


def with_notes(conn: Connection, table: pd.DataFrame) -> pd.DataFrame:
    """Rows of `load_ratings` with their notes and reasoning, which are most of a rating's size."""
    own = case((t.rating.c.note == "", t.assignment.c.note), else_=t.rating.c.note)
    scores = t.judge_call if "order" in table else t.rating
    sources = {
        "human": (t.rating, select(t.rating.c.id, own).join(t.assignment).where(own != "")),
        "judge": (scores, select(scores.c.id, scores.c.note).where(scores.c.note != "")),
    }
    notes = pd.Series("", index=table.index, dtype=object)
    for kind, (source, query) in sources.items():
        ids = table.loc[table["kind"] == kind, "row_id"]
        chosen = (query.where(source.c.id.in_(some)) for some in batches(sorted(ids.tolist())))
        found = {row_id: note for each in chosen for row_id, note in conn.execute(each)}
        notes.loc[ids.index] = np.array([found.get(row_id, "") for row_id in ids.tolist()], object)
    return table.assign(note=notes.astype("str"))


def _refuse_sealed(conn: Connection, selection: Selection) -> None:
    for sample in load_samples(conn, t.sample.c.id.in_(selection.sample_ids), t.sample.c.sealed):
        raise Forbidden(f"“{sample.name}” is sealed for sign-off, so its ratings are not shown.")


def _by_people(selection: Selection) -> AnySelect:
    own = t.assignment.c
    query = (
        select(own.person_id.label("source_id"), (own.purpose == "adjudicate").label("adjudicator"))
        .select_from(t.review_round.join(t.assignment).join(t.rating))
        .where(
            t.review_round.c.sample_id.in_(selection.sample_ids), own.purpose.in_(["review", "adjudicate"])
        )
    )
    pairs = selection.measure.criterion.mode == "pair"
    return query.add_columns(own.shown.label("order")) if pairs else query


def _by_judges(selection: Selection, scores: Table) -> AnySelect:
    query = (
        select(t.run.c.judge_version_id.label("source_id"))
        .select_from(t.sample.join(t.run).join(scores))
        .where(
            t.sample.c.dataset_id == selection.dataset_id,
            t.run.c.purpose == "judge",
            literal(selection.judges),
        )
    )
    if scores is t.rating:
        return query
    return query.add_columns(scores.c.shown.label("order")).where(
        scores.c.repeat == 0, scores.c.outcome.is_not(None)
    )


def _name_people(conn: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    names = {person_id: name for person_id, name in conn.execute(select(t.person.c.id, t.person.c.name))}
    rows = rows.drop_duplicates(["subject_id", "source_id", "adjudicator"], keep="last")
    return rows.assign(rater=rows["source_id"].map(names), kind="human")


def _name_judges(conn: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """Scores given under earlier wording say nothing about today's prompt, so they are another judge's."""
    versions = conn.execute(select(*t.judge_version.c["id", "name", "number"]))
    names = {row.id: judge_label(row.name, row.number) for row in versions}
    rows = rows.drop_duplicates(["subject_id", "source_id", "earlier_wording", "order"], keep="last")
    rater = rows["source_id"].map(names).astype(str)
    return rows.assign(
        rater=rater.mask(rows["earlier_wording"], rater + EARLIER_WORDING), kind="judge", adjudicator=False
    )


def _without_seen(conn: Connection, selection: Selection, judges: pd.DataFrame) -> pd.DataFrame:
    """A judge whose prompt was made from an expert's rating gets no credit on that question."""
    catalogue = load_catalogue(conn, selection.dataset_id)
    for version_id, shown in load_seen(conn, selection.measure.id).items():
        own = judges[judges["source_id"] == version_id]
        seen = among(catalogue.groups(own["subject_id"].tolist()), catalogue.groups(list(shown)).dropna())
        judges.loc[own.index[seen.to_numpy()], ["outcome", "value", "reason"]] = (
            "skipped",
            np.nan,
            WORKED_EXAMPLE,
        )
    return judges


def _subjects(conn: Connection, selection: Selection, only: Sequence[int] | None) -> pd.DataFrame:
    """The subjects in scope, by id, with their sampling design."""
    catalogue = load_catalogue(conn, selection.dataset_id)
    mode = selection.measure.criterion.mode
    if len(selection.sample_ids) != 1 or selection.whole_dataset:
        subjects = catalogue.of(mode).assign(stratum="", inclusion_probability=np.nan)
    else:
        sample = fetch(conn, t.sample, selection.sample_ids[0])
        subjects = catalogue.of(mode, sample.design.get("systems", ())).loc[: sample.last_subject_id]
        own = t.sample_member.c
        query = select(*own["subject_id", "stratum", "inclusion_probability"]).filter_by(sample_id=sample.id)
        members = read_columns(conn, query if only is None else query.where(own.subject_id.in_(only)))
        members = members.astype({"subject_id": int, "stratum": "str"})
        if sample.design.get("random_sample"):
            counts = select(func.count(), func.count(own.inclusion_probability)).filter_by(
                sample_id=sample.id
            )
            size, given = conn.execute(counts).one()
            if not given:
                members["inclusion_probability"] = size / len(subjects)
        subjects = subjects if only is None else subjects[subjects.index.isin(only)]
        subjects = subjects.join(members.set_index("subject_id")).fillna({"stratum": ""})
    if selection.where:
        field, value = selection.where
        subjects = subjects[catalogue.field(field).reindex(subjects.index) == value]
    return subjects.filter([*VERDICT_COLUMNS, "system"])
