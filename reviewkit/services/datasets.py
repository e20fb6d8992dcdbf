"""Listing, browsing and deleting datasets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import pandas as pd
from sqlalchemy import ColumnElement, Connection, delete, func, or_, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_frame
from reviewkit.domain.errors import NotFound
from reviewkit.domain.items import Item, Subject
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Mode
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.subjects import ITEM_FIELDS, RESPONSE_FIELDS, load_subjects, to_item, to_response


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str


@dataclass(frozen=True)
class Contents:
    items: int
    answers: int
    systems: list[str]
    human_ratings: int
    judge_ratings: int

    def __str__(self) -> str:
        return (
            f"{self.items:,} questions, {self.answers:,} answers, {self.human_ratings:,} ratings by people "
            f"and {self.judge_ratings:,} by judges"
        )


@needs(Permission.READ)
def list_datasets(ctx: Context) -> list[Dataset]:
    """Newest first."""
    with ctx.db.read() as conn:
        return [
            Dataset(*row)
            for row in conn.execute(select(t.dataset.c.id, t.dataset.c.name).order_by(t.dataset.c.id.desc()))
        ]


@needs(Permission.READ)
def find(ctx: Context, name: str) -> Dataset:
    known = {dataset.name: dataset for dataset in list_datasets(ctx)}
    if name.strip() not in known:
        raise NotFound(f"There is no dataset called “{name}”. Datasets: {', '.join(known) or 'none yet'}.")
    return known[name.strip()]


@needs(Permission.READ)
def contents(ctx: Context, dataset_id: int) -> Contents:
    with ctx.db.read() as conn:
        return _contents(conn, dataset_id)


@needs(Permission.READ)
def systems(ctx: Context, dataset_id: int) -> list[str]:
    with ctx.db.read() as conn:
        return load_catalogue(conn, dataset_id).systems


@needs(Permission.READ)
def modes(ctx: Context, dataset_id: int) -> list[Mode]:
    """What the dataset has that can be rated."""
    with ctx.db.read() as conn:
        return load_catalogue(conn, dataset_id).modes


@needs(Permission.READ)
def search(ctx: Context, dataset_id: int, text: str = "", where: tuple[str, str] | None = None) -> list[int]:
    """The subject ids of the answers that hold this text, and this value in a metadata field."""
    with ctx.db.read() as conn:
        catalogue = load_catalogue(conn, dataset_id)
        found = catalogue.singles
        if where:
            found = found[catalogue.field(where[0]).reindex(found.index) == where[1]]
        if text.strip():
            columns = t.item.c.key, t.item.c.prompt, t.response.c.text
            holds = or_(*(column.icontains(text.strip(), autoescape=True) for column in columns))
            query = select(t.response.c.id).join(t.item).where(t.item.c.dataset_id == dataset_id, holds)
            found = found[found["a"].isin(conn.scalars(query).all())]
    return found.index.tolist()


@needs(Permission.READ)
def subjects(ctx: Context, subject_ids: list[int]) -> list[Subject]:
    with ctx.db.read() as conn:
        found = load_subjects(conn, subject_ids)
    return [found[each] for each in subject_ids if each in found]


@needs(Permission.READ)
def unanswered(ctx: Context, dataset_id: int, limit: int) -> pd.DataFrame:
    """The first questions that no system has answered yet."""
    query = select(t.item.c.key.label("item_id"), t.item.c.prompt).outerjoin(t.response)
    query = query.where(t.item.c.dataset_id == dataset_id, t.response.c.id.is_(None))
    with ctx.db.read() as conn:
        return read_frame(conn, query.order_by(t.item.c.id).limit(limit))


@needs(Permission.EDIT)
def delete_dataset(ctx: Context, dataset_id: int) -> None:
    """With its samples, rounds, runs and every rating. Rubrics and judges stay."""
    with ctx.db.write() as conn:
        name = fetch(conn, t.dataset, dataset_id, lock=True).name
        audit(conn, ctx, "dataset.delete", name, **vars(_contents(conn, dataset_id)))
        conn.execute(delete(t.dataset).filter_by(id=dataset_id))


def load_items(conn: Connection, *conditions: ColumnElement[bool]) -> Iterator[Item]:
    query = select(*ITEM_FIELDS, *RESPONSE_FIELDS).outerjoin_from(t.item, t.response).where(*conditions)
    for _, group in groupby(
        conn.execute(query.order_by(t.item.c.id, t.response.c.id)), key=lambda row: row[0]
    ):
        rows = list(group)
        item = to_item(rows[0])
        item.responses.extend(to_response(row) for row in rows if row.system is not None)
        yield item


def _contents(conn: Connection, dataset_id: int) -> Contents:
    catalogue = load_catalogue(conn, dataset_id)
    first = select(func.count()).where(t.sample.c.dataset_id == dataset_id, t.rating.c.revision == 1)
    return Contents(
        items=conn.execute(select(func.count()).where(t.item.c.dataset_id == dataset_id)).scalar_one(),
        answers=len(catalogue.answers),
        systems=catalogue.systems,
        human_ratings=conn.execute(
            first.select_from(t.sample.join(t.review_round).join(t.assignment).join(t.rating)).where(
                t.assignment.c.purpose.in_(["review", "adjudicate"])
            )
        ).scalar_one(),
        judge_ratings=conn.execute(first.select_from(t.sample.join(t.run).join(t.rating))).scalar_one(),
    )
