"""Where relevance labels come from: reference sources, a TREC file, or ratings of passages."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import batches
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.items import ranked
from reviewkit.domain.permissions import Permission
from reviewkit.domain.retrieval_labels import REFERENCE_SOURCES, Label, Labels, document_of
from reviewkit.formats.cells import count, squash
from reviewkit.formats.trec import reference_sources
from reviewkit.services import evidence, measures
from reviewkit.services.catalogue import content_tag, load_catalogue
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.memory import Memory, last_change, moment
from reviewkit.stats.consensus import consensus

REFERENCES = "Reference sources"
EXPERTS = "Experts"
NO_LABELS = (
    f"This dataset has no relevance labels yet. Import a “{REFERENCE_SOURCES}” column, add a TREC qrels "
    "file, or have experts rate its passages."
)
_squash = lru_cache(1_000)(squash)
_labels: Memory[Labels] = Memory(3)


@needs(Permission.READ)
def names(ctx: Context, dataset_id: int) -> list[str]:
    return list(_on_offer(ctx, dataset_id))


@needs(Permission.READ)
def load(ctx: Context, dataset_id: int, name: str | None = None) -> Labels:
    """By default, the first of `names`."""
    known = _on_offer(ctx, dataset_id)
    if not known:
        raise NotFound(NO_LABELS)
    name = name or next(iter(known))
    if name not in known:
        raise NotFound(f"This dataset has no labels called “{name}”. It has: {'; '.join(known)}.")
    with ctx.db.read() as conn:
        now = (
            moment(conn)
            if known[name].func is _of_ratings
            else (last_change(conn), content_tag(conn, dataset_id))
        )
    return _labels.get((dataset_id, name), now, lambda: replace(known[name](), name=name))


@needs(Permission.READ)
def of_qrels(ctx: Context, dataset_id: int, name: str, qrels: pd.DataFrame) -> Labels:
    """A file's labels for this dataset, without storing them."""
    with ctx.db.read() as conn:
        return _of_rows(conn, dataset_id, name, _rows(qrels))


@needs(Permission.EDIT)
def save_file(ctx: Context, dataset_id: int, name: str, qrels: pd.DataFrame) -> Labels:
    with ctx.db.write() as conn:
        dataset, rows = fetch(conn, t.dataset, dataset_id, lock=True), _rows(qrels)
        labels = _of_rows(conn, dataset_id, name, rows)
        stored = conn.scalar(select(t.label_file.c.labels).filter_by(dataset_id=dataset_id, name=name))
        if stored is None:
            add(conn, t.label_file, dataset_id=dataset_id, name=name, labels=rows)
            audit(conn, ctx, "labels.add", dataset.name, file=name, labels=len(rows))
        elif stored != rows:
            raise Conflict(f"This dataset has other labels from a file called “{name}”. Rename the new file.")
    return labels


@needs(Permission.READ)
def files(ctx: Context, dataset_id: int) -> list[str]:
    query = select(t.label_file.c.name).filter_by(dataset_id=dataset_id).order_by(t.label_file.c.id.desc())
    with ctx.db.read() as conn:
        return list(conn.scalars(query))


@needs(Permission.EDIT)
def remove_file(ctx: Context, dataset_id: int, name: str) -> None:
    with ctx.db.write() as conn:
        if not conn.execute(delete(t.label_file).filter_by(dataset_id=dataset_id, name=name)).rowcount:
            raise NotFound(f"This dataset has no labels from a file called “{name}”.")
        audit(conn, ctx, "labels.remove", fetch(conn, t.dataset, dataset_id).name, file=name)


def field_of(metadata: dict[str, Any], name: str) -> Any:
    """Whether its column was headed `reference_sources` or `Reference Sources`."""
    return metadata.get(name) or next(
        (v for key, v in metadata.items() if _squash(key) == _squash(name)), None
    )


def _on_offer(ctx: Context, dataset_id: int) -> dict[str, partial[Labels]]:
    offer: dict[str, partial[Labels]] = {}
    text = func.lower(t.item.c.metadata)
    mentioned = text.like('%"reference_sources":%') | text.like('%"referencesources":%')
    with ctx.db.read() as conn:
        if conn.scalar(select(t.item.c.id).where(t.item.c.dataset_id == dataset_id, mentioned).limit(1)):
            offer[REFERENCES] = partial(_of_references, ctx, dataset_id)
    offer |= {name: partial(_of_file, ctx, dataset_id, name) for name in files(ctx, dataset_id)}
    for measure in measures.list_measures(ctx, dataset_id, "passage"):
        if not measure.criterion.scale.ordered:
            continue
        open_samples = tuple(sample.id for sample in evidence.rated_samples(ctx, dataset_id, measure))
        selection = Selection(dataset_id, measure, open_samples, whole_dataset=True)
        ratings = evidence.ratings(ctx, selection)
        judges = ratings.loc[ratings["kind"] == "judge", "rater"].unique()
        for judge in [None] * bool(open_samples) + list(judges):
            offer[f"{judge or EXPERTS}: {measure.name}"] = partial(_of_ratings, ctx, selection, judge)
    return offer


def _of_references(ctx: Context, dataset_id: int) -> Labels:
    found = {}
    with ctx.db.read() as conn:
        for key, metadata in conn.execute(
            select(*t.item.c["key", "metadata"]).filter_by(dataset_id=dataset_id)
        ):
            try:
                found[key] = reference_sources(field_of(metadata, REFERENCE_SOURCES))
            except ReviewkitError as error:
                raise ReviewkitError(f"Item “{key}”: {error}") from None
    return Labels(REFERENCES, found)


def _of_file(ctx: Context, dataset_id: int, name: str) -> Labels:
    with ctx.db.read() as conn:
        rows = conn.scalar(select(t.label_file.c.labels).filter_by(dataset_id=dataset_id, name=name))
        return _of_rows(conn, dataset_id, name, rows or [])


def _rows(qrels: pd.DataFrame) -> list[list[Any]]:
    return list(qrels[["question", "document", "grade"]].to_numpy().tolist())


def _of_rows(conn: Connection, dataset_id: int, name: str, rows: Iterable[list[Any]]) -> Labels:
    found: dict[str, list[Label]] = {}
    for question, document, grade in rows:
        found.setdefault(question, []).append(Label(document, grade))
    keys = conn.scalars(select(t.item.c.key).filter_by(dataset_id=dataset_id)).all()
    known = {key: found[key] for key in keys if key in found}
    if not known:
        raise ReviewkitError(
            f"{name} labels none of this dataset's questions. Its ids look like “{next(iter(found), '')}”, "
            f"and the dataset's like “{next(iter(keys), '')}”."
        )
    strangers = len(found) - len(known)
    note = f"{name} also labels {count(strangers, 'question')} that this dataset lacks."
    return Labels(name, known, notes=[note] * bool(strangers))


def _of_ratings(ctx: Context, selection: Selection, judge: str | None) -> Labels:
    """A level's grade is its place on the scale, from 0, and a document's is that of its best passage."""
    scale, ratings = selection.measure.criterion.scale, evidence.ratings(ctx, selection)
    if judge:
        said = ratings[(ratings["kind"] == "judge") & (ratings["rater"] == judge)].dropna(subset="value")
    else:
        said = consensus(ratings, scale)
    places = np.arange(len(scale.values))[:: 1 if scale.higher_is_better else -1]
    level = scale.values[places.argmax()] if scale.pass_level is None else scale.pass_level
    bar = float(np.interp(level, scale.values, places))
    # Two systems may have retrieved the same passage, which is then rated twice.
    votes: dict[tuple[str, str], dict[str, list[float]]] = {}
    passages = _rated_passages(ctx, selection.dataset_id, said["subject"].tolist())
    grades = np.interp(said["value"].to_numpy(float), scale.values, places).tolist()
    for (question, document, text), grade in zip(passages, grades, strict=True):
        votes.setdefault((question, document), {}).setdefault(text, []).append(grade)
    found: dict[str, list[Label]] = {}
    split = 0
    for (question, document), texts in votes.items():
        settled = {text: sum(v) / len(v) for text, v in texts.items() if not min(v) < bar <= max(v)}
        split += len(texts) - len(settled)
        if settled:
            found.setdefault(question, []).append(Label(document, max(settled.values()), passages=settled))
    notes = [
        f"A passage is relevant from “{scale.label(level)}”. Only retrieved passages were rated, so recall "
        "is of the relevant documents known so far, and flatters every system.",
        *["Ratings in sealed samples are left out."] * (not judge),
        *["These labels are a judge's: check it against the experts on the Agreement page."] * bool(judge),
        *[f"Left unjudged because the ratings are split: {count(split, 'passage')}."] * bool(split),
    ]
    return Labels("", found, bar, notes)


def _rated_passages(ctx: Context, dataset_id: int, subject_ids: list[int]) -> list[tuple[str, str, str]]:
    """The question, document and text of each subject, reading each response only once."""
    with ctx.db.read() as conn:
        parts = load_catalogue(conn, dataset_id).subjects.loc[subject_ids]
        query = select(t.response.c.id, t.item.c.key, t.response.c.passages).join_from(t.response, t.item)
        responses = {
            response_id: [(key, document_of(passage), passage["text"]) for passage in ranked(passages)]
            for some in batches(parts["a"].unique().tolist())
            for response_id, key, passages in conn.execute(query.where(t.response.c.id.in_(some)))
        }
    numbered = zip(parts["a"].tolist(), parts["part"].tolist(), strict=True)
    return [responses[response_id][int(part.split()[1]) - 1] for response_id, part in numbered]
