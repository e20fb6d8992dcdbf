"""The tools that an agent called, against those that it should have called."""

from collections import defaultdict

import numpy as np
import pandas as pd
from orjson import loads
from sqlalchemy import Connection, delete, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import insert_rows
from reviewkit.db.tables.base import to_json
from reviewkit.domain.errors import BadFile, Problem, ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.items import Item
from reviewkit.domain.permissions import Permission
from reviewkit.domain.trajectory import EXPECTED_FIELD, RULES, Matches, Trajectory, match
from reviewkit.formats.batch import File
from reviewkit.formats.cells import fold, quoted, squash
from reviewkit.formats.traces.expected import Expectation, read_expectations, tool_names
from reviewkit.services.agents.traces import load_turns
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.imports.items import store_items
from reviewkit.services.memory import Memory, moment
from reviewkit.stats.resampling import Design

Key = tuple[bool, str]
"""Whether it means a whole conversation, and that conversation's group or else an item's id."""
_matches: Memory[Matches] = Memory(2)


@needs(Permission.EDIT)
def expect(ctx: Context, dataset_id: int, file: File) -> int:
    """Store a file's expected tools, over any for the same turns, and its assertions. Returns its rows."""
    rows = read_expectations(file)
    with ctx.db.write() as conn:
        name = fetch(conn, t.dataset, dataset_id, lock=True).name
        tools, assertions = _placed(conn, dataset_id, file.name, rows)
        store_items(conn, dataset_id, [Item(id, references=claims) for id, claims in assertions.items()])
        kept = _stored(conn, dataset_id) | tools
        conn.execute(delete(t.expected_tools).filter_by(dataset_id=dataset_id))
        values = ((dataset_id, *key, to_json(names)) for key, names in kept.items())
        insert_rows(conn, t.expected_tools, ("dataset_id", "whole", "key", "tools"), values)
        audit(conn, ctx, "agent.expect", name, file=file.name, rows=len(rows))
    return len(rows)


def _placed(
    conn: Connection, dataset_id: int, file: str, rows: list[Expectation]
) -> tuple[dict[Key, list[str]], dict[str, list[str]]]:
    """The tools by key, and the assertions by item id. A conversation's belong to its last turn."""
    items: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for id, prompt in conn.execute(select(t.item.c.key, t.item.c.prompt).filter_by(dataset_id=dataset_id)):
        items["id", id].append(id)
        items["prompt", fold(prompt or id)].append(id)
    for id, group in load_turns(conn, dataset_id).query("last")[["item_id", "group"]].to_numpy().tolist():
        items["group", group].append(id)
    tools: dict[Key, list[str]] = {}
    assertions: defaultdict[str, list[str]] = defaultdict(list)
    problems = []
    for row, by, key, names, claims in rows:
        if not (ids := items[by, fold(key) if by == "prompt" else key]):
            kind = {"id": "item", "prompt": "question", "group": "conversation"}[by]
            problems.append(
                Problem(
                    f"This dataset has no {kind} {quoted(key)}. Correct it, or delete the row.", file, row
                )
            )
        for id in dict.fromkeys(ids) if claims else ():
            assertions[id] += claims
        keys = [(True, key)] if by == "group" else [(False, id) for id in ids]
        if names is not None and any(tools.setdefault(each, names) != names for each in keys):
            problems.append(
                Problem(f"An earlier row expects other tools of {quoted(key)}. Keep one.", file, row)
            )
    if problems:
        raise BadFile(problems)
    return tools, assertions


def _stored(conn: Connection, dataset_id: int) -> dict[Key, list[str]]:
    query = select(*t.expected_tools.c["whole", "key", "tools"]).filter_by(dataset_id=dataset_id)
    return {(whole, key): tools for whole, key, tools in conn.execute(query)}


@needs(Permission.READ)
def matches(ctx: Context, dataset_id: int, field: str = EXPECTED_FIELD) -> Matches:
    """A file's word on a turn comes before the metadata field's."""
    with ctx.db.read() as conn:
        return _matches.get((dataset_id, field), moment(conn), lambda: load_matches(conn, dataset_id, field))


def load_matches(conn: Connection, dataset_id: int, field: str = EXPECTED_FIELD) -> Matches:
    turns, stored = load_turns(conn, dataset_id), _stored(conn, dataset_id)
    query = select(t.response.c.id, t.response.c.tool_calls).join(t.item).filter_by(dataset_id=dataset_id)
    called = {id: [call["name"] for call in calls] for id, calls in conn.execute(query)}
    in_field: dict[tuple[str, str], list[str] | None] = {}
    found, unchecked = [], 0
    whole: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    columns = ["item_id", "group", "system", "item_metadata", "response_metadata"]
    for id, item_id, group, system, own, answers in turns[columns].itertuples():
        if (True, group) in stored:  # its turns are not counted again on their own
            whole[group, system].append(id)
            continue
        if (expected := stored.get((False, item_id))) is None:
            if (own, answers) not in in_field:
                in_field[own, answers] = _in_field(loads(own) | loads(answers), field, item_id)
            expected = in_field[own, answers]
        if expected is None:
            unchecked += 1
        else:
            found.append(
                Trajectory(item_id, system, group, id, expected, called[id], *match(expected, called[id]))
            )
    for (group, system), ids in whole.items():
        expected, names = stored[True, group], [name for id in ids for name in called[id]]
        found.append(Trajectory(group, system, group, ids[-1], expected, names, *match(expected, names)))
    found.sort(key=lambda each: each.response_id)
    return Matches(found, _rates(found), unchecked)


def _in_field(metadata: dict[str, object], field: str, item_id: str) -> list[str] | None:
    try:
        return tool_names(next((v for name, v in metadata.items() if squash(name) == squash(field)), None))
    except ValueError as error:
        raise ReviewkitError(f"The field “{field}” of item “{item_id}” cannot be read. {error}") from None


def _rates(found: list[Trajectory]) -> dict[str, dict[str, Figure]]:
    """Turns of one conversation fail together, so they count as one piece of evidence."""
    groups = pd.factorize(pd.Series([each.group for each in found]))[0]
    design = Design(np.ones(len(found)), groups, np.zeros(len(found), np.int64))
    hits = {rule: np.array([getattr(each, rule) for each in found]) for rule in RULES}
    codes, systems = pd.factorize(pd.Series([each.system for each in found]), sort=True)
    return {
        system: {rule: design.share(own, hits[rule][own]) for rule in RULES}
        for code, system in enumerate(systems)
        for own in [np.flatnonzero(codes == code)]
    }
