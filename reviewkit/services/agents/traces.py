"""Importing traces, and reading them back as conversations."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection, delete, exists, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import batches, insert_rows
from reviewkit.db.tables.base import to_json
from reviewkit.domain.items import Item
from reviewkit.domain.permissions import Permission
from reviewkit.formats.batch import Batch
from reviewkit.formats.traces import turns_in
from reviewkit.services import imports
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, needs
from reviewkit.services.datasets import Dataset, load_items
from reviewkit.services.parts import drawable

_SPANS_OF_ITEMS = t.agent_spans.join(t.response).join(t.item)


@needs(Permission.EDIT)
def store(ctx: Context, batch: Batch, dataset: str) -> imports.Imported:
    """The usual import, which here also keeps the spans, so that AgentCore can score them."""
    imported = imports.store(ctx, batch, imports.Target(dataset))
    with ctx.db.write() as conn:
        keep_spans(conn, imported.dataset_id, batch)
    return imported


def keep_spans(conn: Connection, dataset_id: int, batch: Batch) -> None:
    """For a batch whose items are stored. Valid spans replace faulty ones, but never the other way round."""
    if not (turns := [turn for turn in turns_in(batch) if turn.spans]):
        return
    answers = load_catalogue(conn, dataset_id).answers
    ids = {(item_id, system): id for id, item_id, system in answers[["item_id", "system"]].itertuples()}
    valid = {id for id, (fault, _) in load_spans(conn, dataset_id).items() if not fault}
    rows = [
        (id, turn.spans.fault, to_json(turn.spans.tool_spans), to_json(turn.spans.records))
        for turn in turns
        if turn.spans and (id := ids[turn.id, turn.response.system]) not in valid
    ]
    for some in batches([row[0] for row in rows]):
        conn.execute(delete(t.agent_spans).where(t.agent_spans.c.response_id.in_(some)))
    insert_rows(conn, t.agent_spans, ("response_id", "fault", "tool_spans", "records"), rows)


def load_spans(conn: Connection, dataset_id: int) -> dict[int, tuple[str, list[str]]]:
    """By response id: what is wrong with its spans, and its tool calls' span ids."""
    query = select(*t.agent_spans.c["response_id", "fault", "tool_spans"]).select_from(_SPANS_OF_ITEMS)
    query = query.where(t.item.c.dataset_id == dataset_id)
    return {id: (fault, tools) for id, fault, tools in conn.execute(query)}


@needs(Permission.READ)
def span_faults(ctx: Context, dataset_id: int) -> dict[str, int]:
    """How many turns have spans with each fault; "" counts those with none."""
    query = select(t.agent_spans.c.fault, func.count()).select_from(_SPANS_OF_ITEMS)
    query = query.where(t.item.c.dataset_id == dataset_id).group_by(t.agent_spans.c.fault)
    with ctx.db.read() as conn:
        return {fault: count for fault, count in conn.execute(query)}


@needs(Permission.READ)
def list_datasets(ctx: Context) -> list[Dataset]:
    """Those with a tool call or a conversation, newest first."""
    own = t.item.c.dataset_id == t.dataset.c.id, t.response.c.item_id == t.item.c.id
    traced = (t.response.c.tool_call_count > 0) | t.item.c.group_name.is_not(None)
    query = select(t.dataset.c.id, t.dataset.c.name).where(exists().where(*own, traced))
    with ctx.db.read() as conn:
        return [Dataset(*row) for row in conn.execute(query.order_by(t.dataset.c.id.desc()))]


def load_turns(conn: Connection, dataset_id: int) -> pd.DataFrame:
    """The catalogue's answers in the order in which they were given. `last` ends a conversation."""
    answers = load_catalogue(conn, dataset_id).answers
    answers = answers[answers["has_content"]].sort_values("earlier_turns", kind="stable")
    return answers.assign(last=answers.index.isin(drawable(answers, "conversation").index))


@needs(Permission.READ)
def conversations(ctx: Context, dataset_id: int) -> pd.DataFrame:
    """By the response id of its last turn: group, system, turns and tool_calls."""
    with ctx.db.read() as conn:
        answers = load_turns(conn, dataset_id).reset_index()
    counts = answers.groupby(["group", "system"], as_index=False).agg(
        id=("id", "last"), turns=("id", "size"), tool_calls=("tool_call_count", "sum")
    )
    return counts.set_index("id").sort_index()


@needs(Permission.READ)
def turns(ctx: Context, response_ids: Sequence[int]) -> list[Item]:
    """Each as an item with that one answer, and with the turns before it as its history."""
    with ctx.db.read() as conn:
        return [item for id in response_ids for item in load_items(conn, t.response.c.id == int(id))]
