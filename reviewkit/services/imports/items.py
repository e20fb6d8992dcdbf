"""Adding questions and answers.

What is stored can be completed, but never changed: people may have rated it.
"""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import orjson
from sqlalchemy import Connection, Table, bindparam, column, select, update
from sqlalchemy import table as table_clause

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, batches, insert_rows
from reviewkit.db.tables.base import to_json
from reviewkit.domain.errors import BadFile, Problem
from reviewkit.domain.items import DEFAULT_SYSTEM, Item, Response, group_of
from reviewkit.services.subjects import ITEM_FIELDS, ensure_subjects, mark_changed, to_item

_CHUNK = 5_000


def store_items(conn: Connection, dataset_id: int, items: Sequence[Item]) -> tuple[int, int]:
    """Returns how many items, and how many responses, were added or completed."""
    problems: list[Problem] = []
    item_count = response_count = 0
    for some in batches(items, _CHUNK):
        ids, changed, some = _store_questions(conn, dataset_id, some, problems)
        item_count += changed
        response_count += _store_responses(conn, ids, some, problems)
    if problems:
        raise BadFile(problems)
    if item_count or response_count:
        mark_changed(conn, dataset_id)
        responses = (
            select(t.response.c.id).join(t.item).filter_by(dataset_id=dataset_id).order_by(t.response.c.id)
        )
        ensure_subjects(conn, dataset_id, ((each, None) for each in conn.scalars(responses).all()))
    return item_count, response_count


def _store_questions(
    conn: Connection, dataset_id: int, items: Sequence[Item], problems: list[Problem]
) -> tuple[dict[str, int], int, list[Item]]:
    """Returns the items' row ids, how many changed, and the items with responses ready to store."""
    these = t.item.c.dataset_id == dataset_id, t.item.c.key.in_([item.id for item in items])
    stored = {row.key: row for row in conn.execute(select(*ITEM_FIELDS, t.item.c.id).where(*these))}
    new, completed, ready = [], [], []
    for item in items:
        if item.id not in stored:
            new.append({"dataset_id": dataset_id, **_item_row(item)})
            ready.append(item)
            continue
        old = to_item(stored[item.id])
        if differs := _contradiction(old, item):
            message = (
                f"Item “{item.id}” is already in the dataset with {differs}. "
                "Give it a new id, or use a new dataset."
            )
            problems.append(Problem(message))
        if (merged := _merged(old, item)) != old:
            completed.append({"id": stored[item.id].id, **_item_row(merged)})
        # A second system's file may give a field another value, which then belongs to its answer.
        own = {name: value for name, value in item.metadata.items() if merged.metadata[name] != value}
        ready.append(replace(item, responses=[replace(r, metadata=own | r.metadata) for r in item.responses]))
    _write(conn, t.item, new, completed)
    ids = {key: item_id for key, item_id in conn.execute(select(t.item.c.key, t.item.c.id).where(*these))}
    return ids, len(new) + len(completed), ready


def _store_responses(
    conn: Connection, ids: dict[str, int], items: Sequence[Item], problems: list[Problem]
) -> int:
    stored: dict[int, dict[str, AnyRow]] = {}
    columns = t.response.c["id", "item_id", "system", "content_hash"]
    for row in conn.execute(select(*columns).where(t.response.c.item_id.in_(ids.values()))):
        stored.setdefault(row.item_id, {})[row.system] = row
    new, completed = [], []
    for item in items:
        before = stored.get(ids[item.id], {})
        for response in item.responses:
            values = {"item_id": ids[item.id], **_response_row(response)}
            old = before.get(response.system) or _lone_placeholder(before, item, problems)
            if old is None:
                new.append(values)
            elif old.content_hash is None and values["content_hash"]:
                completed.append({"id": old.id, **values})
            elif values["content_hash"] not in (None, old.content_hash):
                message = (
                    f"Item “{item.id}” already has a different answer from the system “{response.system}”. "
                    "A changed pipeline is a new system: give it a new name."
                )
                problems.append(Problem(message))
    _write(conn, t.response, new, completed)
    return len(new) + len(completed)


def _lone_placeholder(before: dict[str, AnyRow], item: Item, problems: list[Problem]) -> AnyRow | None:
    """Ratings that came first without naming a system belong to the item's one answer."""
    waiting = before.get(DEFAULT_SYSTEM)
    if (
        waiting is None
        or waiting.content_hash is not None
        or any(r.system == DEFAULT_SYSTEM for r in item.responses)
    ):
        return None
    if len(item.responses) > 1:
        problems.append(
            Problem(f"Item “{item.id}” has ratings that name no system, so it can take only one answer.")
        )
    return waiting


def _contradiction(old: Item, new: Item) -> str | None:
    if (
        old.prompt is not None
        and new.prompt is not None
        and (old.prompt, old.history) != (new.prompt, new.history)
    ):
        return "another question"
    if old.references and new.references and old.references != new.references:
        return "another reference answer"
    if old.reference_contexts and new.reference_contexts and old.reference_contexts != new.reference_contexts:
        return "other reference passages"
    if old.group and new.group and old.group != new.group:
        return "another group"
    return None


def _merged(old: Item, new: Item) -> Item:
    return replace(
        old,
        prompt=new.prompt if old.prompt is None else old.prompt,
        history=old.history or new.history,
        references=old.references or new.references,
        reference_contexts=old.reference_contexts or new.reference_contexts,
        metadata=new.metadata | old.metadata,
        group=old.group or new.group,
    )


def _item_row(item: Item) -> dict[str, Any]:
    return {
        "key": item.id,
        "group_name": item.group,
        "group_key": group_of(item),
        "earlier_turns": len(item.history),
        "metadata": to_json(item.metadata),
        "prompt": item.prompt,
        "history": to_json(item.history),
        "reference_answers": to_json(item.references),
        "reference_contexts": to_json(item.reference_contexts),
    }


def _response_row(response: Response) -> dict[str, Any]:
    content = [response.text, response.passages, response.citations, response.tool_calls]
    return {
        "system": response.system,
        "model": response.model,
        "content_hash": _digest(content) if response.text is not None or any(content) else None,
        "length": None if response.text is None else len(response.text),
        "passage_count": sum(not passage.get("cited_only") for passage in response.passages),
        "tool_call_count": len(response.tool_calls),
        "metadata": to_json(response.metadata),
        "text": response.text,
        "passages": to_json(response.passages),
        "citations": to_json(response.citations),
        "tool_calls": to_json(response.tool_calls),
    }


def _digest(value: object) -> str:
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=16).hexdigest()


def _write(
    conn: Connection, table: Table, new: list[dict[str, Any]], completed: list[dict[str, Any]]
) -> None:
    if new:
        insert_rows(conn, table, list(new[0]), (row.values() for row in new))
    if completed:
        # The JSON is text already, so the columns' own types must not encode it again.
        names = [name for name in completed[0] if name != "id"]
        plain = table_clause(table.name, column("id"), *map(column, names))
        rows = [{"row_id": row.pop("id"), **row} for row in completed]
        conn.execute(update(plain).where(plain.c.id == bindparam("row_id")), rows)
