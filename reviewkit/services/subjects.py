"""The things that get rated: single answers, parts of them, and pairs of answers to one question."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, batches, insert_rows
from reviewkit.domain.items import Item, Response, Subject, focused

ITEM_FIELDS = tuple(
    t.item.c[name]
    for name in (
        "key",
        "prompt",
        "history",
        "reference_answers",
        "reference_contexts",
        "metadata",
        "group_name",
    )
)
RESPONSE_FIELDS = tuple(
    t.response.c[name]
    for name in ("system", "text", "model", "passages", "citations", "tool_calls", "metadata")
)


def to_item(row: AnyRow) -> Item:
    """From a row that starts with ITEM_FIELDS. Its responses are still to be added."""
    return Item(*row[: len(ITEM_FIELDS)])


def to_response(row: AnyRow) -> Response:
    """From a row that ends with RESPONSE_FIELDS."""
    return Response(*row[-len(RESPONSE_FIELDS) :])


def load_subjects(conn: Connection, ids: Sequence[int]) -> dict[int, Subject]:
    """These subjects with their text, by id."""
    subjects: dict[int, Subject] = {}
    for some in batches(ids):
        chosen = t.subject.c.id.in_(some)
        first = select(*ITEM_FIELDS, t.subject.c.id, t.subject.c.part, *RESPONSE_FIELDS).where(chosen)
        first = first.join_from(t.subject, t.response, t.subject.c.response_a_id == t.response.c.id).join(
            t.item
        )
        for row in conn.execute(first):
            item = replace(to_item(row), responses=[to_response(row)])
            subjects[row.id] = Subject(row.id, focused(item, row.part) if row.part else item)
        second = select(t.subject.c.id, *RESPONSE_FIELDS).where(chosen)
        for row in conn.execute(second.join(t.response, t.subject.c.response_b_id == t.response.c.id)):
            subjects[row.id].item.responses.append(to_response(row))
    return subjects


def ensure_subjects(
    conn: Connection, dataset_id: int, responses: Iterable[tuple[int, int | None]]
) -> list[int]:
    """The subject id for each (response, None) or (response A, response B), adding those that are new.

    A is the system whose name sorts first, so that all pairs of two systems face the same way.
    """
    return _ensure(conn, dataset_id, [(f"{a}+{b}" if b else str(a), a, b, None) for a, b in responses])


def ensure_parts(conn: Connection, dataset_id: int, parts: Iterable[tuple[int, str]]) -> list[int]:
    """As `ensure_subjects`, for each (response, part), with parts named as in `Item.part`."""
    return _ensure(conn, dataset_id, [(f"{a} {part}", a, None, part) for a, part in parts])


def _ensure(
    conn: Connection, dataset_id: int, wanted: list[tuple[str, int, int | None, str | None]]
) -> list[int]:
    stored = select(t.subject.c.key, t.subject.c.id).filter_by(dataset_id=dataset_id)
    ids = {key: subject_id for key, subject_id in conn.execute(stored)}
    if new := [(dataset_id, *row) for row in dict.fromkeys(wanted) if row[0] not in ids]:
        insert_rows(conn, t.subject, ("dataset_id", "key", "response_a_id", "response_b_id", "part"), new)
        mark_changed(conn, dataset_id)
        ids = {key: subject_id for key, subject_id in conn.execute(stored)}
    return [ids[key] for key, *_ in wanted]


def mark_changed(conn: Connection, dataset_id: int) -> None:
    """Make every process read the dataset's catalogue again."""
    conn.execute(update(t.dataset).filter_by(id=dataset_id).values(content_tag=uuid.uuid4().hex))
