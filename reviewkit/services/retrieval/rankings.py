"""A dataset's retrieved passages, graded by its labels and checked against their filters."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
import pandas as pd
from sqlalchemy import Text, select, type_coerce

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnySelect, read_frame
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.items import Item, Passage, ranked
from reviewkit.domain.permissions import Permission
from reviewkit.domain.retrieval import Ranking
from reviewkit.domain.retrieval_filters import FILTER, Breach, Filter, FilterCheck, all_of, as_filter, faults
from reviewkit.domain.retrieval_labels import Labels, document_of
from reviewkit.formats.cells import structure
from reviewkit.services.catalogue import content_tag, load_catalogue
from reviewkit.services.context import Context, needs
from reviewkit.services.datasets import load_items
from reviewkit.services.memory import Memory
from reviewkit.services.retrieval.labels import field_of

NO_PASSAGES = "This dataset has no retrieved passages. Import them, or fill it from a knowledge base."
_rankings: Memory[Ranking] = Memory(4)
_checks: Memory[FilterCheck] = Memory(4)


@needs(Permission.READ)
def retrievers(ctx: Context, dataset_id: int) -> list[str]:
    """The systems that retrieved anything."""
    with ctx.db.read() as conn:
        answers = load_catalogue(conn, dataset_id).answers
    return sorted(answers.loc[answers["passage_count"] > 0, "system"].unique())


@needs(Permission.READ)
def ranking(ctx: Context, dataset_id: int, system: str, labels: Labels) -> Ranking:
    """The passages keep the order in which they were given, whatever their scores."""
    _check_system(ctx, dataset_id, system)
    columns = t.item.c.key.label("question"), t.item.c.group_key.label("group"), t.item.c.prompt

    def read() -> Ranking:
        questions = read_frame(conn, select(*columns).filter_by(dataset_id=dataset_id)).set_index("question")
        rows = conn.execute(_answers(dataset_id, system, t.item.c.key, t.response.c.passages))
        return graded(system, ((key, passages) for key, passages in rows), labels, questions)

    with ctx.db.read() as conn:
        return _rankings.get((dataset_id, system, labels.name), (content_tag(conn, dataset_id), labels), read)


@needs(Permission.READ)
def check_filters(ctx: Context, dataset_id: int, system: str, also: Filter | None = None) -> FilterCheck:
    """Every passage, at any rank, against its own request's filter and against `also`."""
    _check_system(ctx, dataset_id, system)
    # Most of the cost is in decoding the passages, which an answer without a filter is spared.
    columns = t.item.c.key, t.item.c.metadata, t.response.c.metadata, type_coerce(t.response.c.passages, Text)

    def check() -> FilterCheck:
        answers = load_catalogue(conn, dataset_id).answers
        metadata = (answers["item_metadata"] + answers["response_metadata"]).drop_duplicates()
        if not (also or metadata.str.normalize("NFKC").str.contains(FILTER, case=False).any()):
            return FilterCheck(0, [])
        checked, breaches = 0, []
        for key, asked, answered, passages in conn.execute(_answers(dataset_id, system, *columns)):
            try:
                condition, unreadable = all_of(filter_of(key, asked | answered), also), ""
            except ReviewkitError as error:
                condition, unreadable = None, str(error)
            for rank, passage in enumerate(orjson.loads(passages) if condition or unreadable else (), 1):
                checked += 1
                reason = (
                    "; ".join(faults(condition, passage.get("metadata", {}))) if condition else unreadable
                )
                if reason:
                    breaches.append(Breach(key, rank, document_of(passage), reason))
        return FilterCheck(checked, breaches)

    with ctx.db.read() as conn:
        return _checks.get((dataset_id, system, repr(also)), content_tag(conn, dataset_id), check)


@needs(Permission.READ)
def question(ctx: Context, dataset_id: int, key: str) -> Item:
    with ctx.db.read() as conn:
        [item] = load_items(conn, t.item.c.dataset_id == dataset_id, t.item.c.key == key)
    return item


def graded(
    name: str, retrieved: Iterable[tuple[str, Sequence[Passage]]], labels: Labels, questions: pd.DataFrame
) -> Ranking:
    """From each question's id and passages. Labels of questions outside `questions` are passed over."""
    rows = []
    for key, given in retrieved:
        passages = ranked(given)
        for rank, (document, grade) in enumerate(labels.graded(key, passages), 1):
            rows.append((key, rank, document, passages[rank - 1].get("score"), grade))
    known = [
        (key, x.document, x.grade)
        for key in questions.index.tolist()
        for x in labels.by_question.get(key, ())
    ]
    kinds = {"question": "str", "document": "str", "grade": "float"}
    results = pd.DataFrame(rows, columns=["question", "rank", "document", "score", "grade"])
    results = results.astype(kinds | {"rank": "int", "score": "float"})
    return Ranking(
        name, results, pd.DataFrame(known, columns=[*kinds]).astype(kinds), questions, labels.relevant_from
    )


def filter_of(key: str, metadata: dict[str, Any]) -> Filter | None:
    """Plain words in a field called `filter` are the user's own metadata, not a filter."""
    value = structure(field_of(metadata, FILTER))
    try:
        return as_filter(value) if str(value).lstrip().startswith("{") else None
    except ReviewkitError as error:
        raise ReviewkitError(f"Item “{key}” has a filter that cannot be read. {error}") from None


def _check_system(ctx: Context, dataset_id: int, system: str) -> None:
    known = retrievers(ctx, dataset_id)
    if system not in known:
        others = f"No system called “{system}” retrieved anything here. These did: {'; '.join(known)}."
        raise NotFound(others if known else NO_PASSAGES)


def _answers(dataset_id: int, system: str, *columns: Any) -> AnySelect:
    query = select(*columns).join_from(t.item, t.response).order_by(t.item.c.id)
    # Without "+ 0" SQLite would go by the index of keys, and then sort all the passages' text.
    return query.where(t.item.c.dataset_id + 0 == dataset_id, t.response.c.system == system)
