"""From the rows of a table to items."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reviewkit.domain.errors import Problem
from reviewkit.domain.items import DEFAULT_SYSTEM, Item, Response
from reviewkit.formats import item_parts as parts
from reviewkit.formats import limits
from reviewkit.formats.cells import (
    as_list,
    firsts,
    fold,
    keys,
    numbering,
    one_spelling,
    squash,
    structure,
    text_of,
    texts,
)
from reviewkit.formats.findings import Findings
from reviewkit.formats.levels import BINARY
from reviewkit.formats.records import Record, excess
from reviewkit.formats.roles import SCORES, TEXT, Roles
from reviewkit.formats.shelf import Shelf, identified, no_id
from reviewkit.formats.tables import Table

_KEYS = ("id", "group", "system", "model", "system_a", "system_b")
_HISTORIES = ("history", "history_a", "history_b")
_CONTENT = (*_KEYS, *TEXT, "citations", "tool_calls", "reference_contexts", "retrieve_only", *_HISTORIES)
_CONVERSATIONS = ("messages", "conversation", "userinput")
_QUESTION_IDS = ("questionid", "queryid", "qid")
_ROWS_AT_ONCE = 2_000


def with_keys(table: Table, roles: Roles) -> Table:
    """The table with its ids and names as text, less the slips of typing and of spreadsheets."""
    columns = {column: keys(table.cells[column]) for column in roles.all(*_KEYS)}
    if not roles.all("scale", "response_metadata"):  # in our own exports, every difference is meant
        columns |= {column: one_spelling(columns[column]) for column in roles.all("system", "model")}
        for column in roles.all("id", "group"):
            if columns[column].str.endswith(".0").all():
                columns[column] = columns[column].str.removesuffix(".0")
    return replace(table, cells=table.cells.assign(**columns))


def read_items(table: Table, roles: Roles, shelf: Shelf) -> pd.Series:
    """Shelve the table's items, and return the item id of each of its rows."""
    cells = table.cells
    if not roles.all(*TEXT):
        column = roles.one("id") or roles.one("group")
        if column is None and roles.all(*SCORES):
            message = "No column was recognised as the item's id. Say which it is (--column NAME=id)."
            shelf.findings.add(Problem(message, table.file))
        return cells[column] if column else keys(cells.index.to_series())
    # A row for each rating repeats its item's text, which need be read only once.
    same, distinct = np.arange(len(cells)), cells
    if roles.one("rater"):
        content = roles.all(*_CONTENT)
        same = numbering(cells[content].apply(texts), *content)
        distinct = cells[firsts(same)]
    reader = _RowReader(table, roles, shelf.findings)
    items = list(reader.items(distinct))
    if not roles.one("id"):
        items = identified(items, squash(roles.one("group") or "") in _QUESTION_IDS)
    rated = table.ratings is not None or bool(roles.all(*SCORES))
    for row, item in zip(distinct.index.tolist(), items, strict=True):
        if item.id and (item.prompt is not None or item.responses or not rated):
            shelf.add(item, table, row, roles)
        elif not item.id and (not rated or table.ratings is not None):
            shelf.findings.add(Problem(no_id(roles), table.file, row, roles.one("id") or roles.one("prompt")))
    return pd.Series(pd.array([item.id for item in items], "str").take(same), cells.index)


class _RowReader:
    def __init__(self, table: Table, roles: Roles, findings: Findings) -> None:
        self.table, self.roles, self.findings = table, roles, findings
        self.columns = defaultdict(list, {role: roles.all(role) for role in set(roles.values())})
        self.single = {role: columns[0] for role, columns in self.columns.items()}
        self.chat = squash(self.single.get("prompt", "")) in _CONVERSATIONS
        self.nested = {column for column in self.columns["metadata"] if fold(column) in ("metadata", "meta")}
        self.row = 0
        self.cells: Record = {}

    def items(self, frame: pd.DataFrame) -> Iterator[Item]:
        names = self.roles.all(*_CONTENT, "metadata", "response_metadata")
        for start in range(0, len(frame), _ROWS_AT_ONCE):  # whole columns would be in memory twice
            some = frame.iloc[start : start + _ROWS_AT_ONCE]
            for self.row, *values in zip(
                some.index.tolist(), *(some[name].tolist() for name in names), strict=True
            ):
                self.cells = dict(zip(names, values, strict=True))
                yield self._item()

    def _get(self, role: str) -> Any:
        return self.cells[self.single[role]] if role in self.single else None

    def _list(self, role: str) -> list[Any]:
        found = []
        for column in self.columns[role]:
            if self.cells[column] not in ("", None, []):
                found += as_list(self._unpacked(column))
        return found

    def _unpacked(self, column: str) -> Any:
        cell = self.cells[column]
        value = structure(cell)
        if value is not cell and cell.count("[") + cell.count("{") >= limits.MAX_NESTING and excess([value]):
            self._problem(limits.TOO_DEEP, column)
            return None
        return value

    def _problem(self, message: str, column: str | None) -> None:
        self.findings.add(Problem(message, self.table.file, self.row, column))

    def _item(self) -> Item:
        asked = self._unpacked(self.single["prompt"]) if self.chat else self._get("prompt")
        history, prompt, reply = parts.conversation(asked)
        metadata: Record = {}
        for column in self.columns["metadata"]:
            value = self._unpacked(column) if column in self.nested else self.cells[column]
            if column in self.nested and isinstance(value, dict):
                metadata |= value
            elif value is not None and value != "":
                metadata[column] = value
        pair = "answer_a" in self.single or "answer_b" in self.single
        if pair:  # where each answer had a conversation of its own, the item has the turns that they share
            both = zip(
                parts.turns(self._list("history_a")), parts.turns(self._list("history_b")), strict=False
            )
            history = [a for a, b in both if a == b] + history
        return Item(
            self._get("id") or "",
            prompt if prompt and not prompt.isspace() else None,
            parts.turns(self._list("history")) + history,
            [parts.words(text) for text in self._list("references")],
            [parts.words(text) for text in self._list("reference_contexts")],
            metadata,
            self._get("group") or None,
            self._pair() if pair else self._responses(reply, asked=bool(prompt)),
        )

    def _pair(self) -> list[Response]:
        names = [self._get("system_a"), self._get("system_b")]
        responses = []
        for side, name in zip("AB", names, strict=True):
            role = f"answer_{side.lower()}"
            text = self._get(role)
            if text is None or (text == "" and self.table.format in ("csv", "xlsx")):
                self._problem(
                    f"Answer {side} of this pair is missing. Add it, or delete the row.",
                    self.single.get(role),
                )
                return []
            system = f"{name} ({side})" if name and names[0] == names[1] else name or side
            earlier = parts.turns(self._list(f"history_{side.lower()}"))
            metadata = {"history": earlier} if earlier else {}
            responses.append(
                Response(system, parts.words(text), name or None, self._passages(), metadata=metadata)
            )
        return responses

    def _passages(self) -> list[Any]:
        return [parts.passage(value) for value in self._list("passages")]

    def _responses(self, reply: str | None, asked: bool) -> list[Response]:
        if len(columns := self.columns["answer"]) > 1:
            return [
                Response(c, parts.words(self.cells[c]), None, self._passages())
                for c in columns
                if self.cells[c]
            ]
        system, model, passages = self._get("system"), self._get("model") or None, self._passages()
        given = self._get("answer")
        text = reply if given is None else parts.words(given)
        # A blank beside a question is an empty answer, unless the row also leaves its system blank.
        silent = system if "system" in self.single else given is not None
        if not (text or passages or (silent and (asked or "response_metadata" in self.single))):
            return []
        if "retrieve_only" in self.single:
            text = None if BINARY.get(fold(text_of(self._get("retrieve_only")))) else text or ""
        metadata = (
            self._unpacked(self.single["response_metadata"]) if "response_metadata" in self.single else None
        )
        metadata = metadata if isinstance(metadata, dict) else {}
        citations = parts.citations(self._list("citations"), len(passages))
        if citations is None:
            metadata = metadata | {self.single["citations"]: self._get("citations")}
        calls = [parts.tool_call(call) for call in self._list("tool_calls")]
        name = system or ("system" not in self.single and model) or DEFAULT_SYSTEM
        return [Response(name, text, model, passages, citations or [], calls, metadata)]
