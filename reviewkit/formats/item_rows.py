"""From the rows of a table to items."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reviewkit.domain.errors import Problem
from reviewkit.domain.items import DEFAULT_SYSTEM, Item, Response, Turn
from reviewkit.formats import item_parts as parts
from reviewkit.formats import limits
from reviewkit.formats.cells import (
    as_list,
    firsts,
    fold,
    keys,
    numbering,
    one_spelling,
    quoted,
    squash,
    structure,
    text_of,
    texts,
)
from reviewkit.formats.findings import Findings
from reviewkit.formats.levels import BINARY
from reviewkit.formats.records import Record, excess
from reviewkit.formats.roles import SCORES, TEXT, Roles
from reviewkit.formats.tables import Table

_KEYS = ("id", "group", "system", "model", "system_a", "system_b")
_HISTORIES = ("history", "history_a", "history_b")
_CONTENT = (*_KEYS, *TEXT, "citations", "tool_calls", "reference_contexts", "retrieve_only", *_HISTORIES)
_CONVERSATIONS = ("messages", "conversation", "userinput")
_QUESTION_IDS = ("questionid", "queryid", "qid")


def content_id(prompt: str, history: Iterable[Turn] = (), answers: Iterable[str] = ()) -> str:
    """An id that is the same for the same question, in any file and at any time."""
    said = [*(turn["text"] for turn in history), prompt, *answers]
    plain = "\x1f".join(" ".join(unicodedata.normalize("NFC", text).split()) for text in said)
    return hashlib.blake2b(plain.encode(), digest_size=8).hexdigest()


@dataclass
class Shelf:
    """The items of a batch. Rows and files that share an id add to one item."""

    findings: Findings
    _items: dict[str, Item] = field(default_factory=dict)
    _unasked: dict[str, Problem] = field(default_factory=dict)

    def add(self, item: Item, table: Table, row: int, roles: Roles) -> None:
        old = self._items.setdefault(item.id, item)
        # Only ratings, and our own exports of what was rated, may come without their question.
        if item.prompt is None and table.ratings is None and not roles.all(*SCORES, "response_metadata"):
            column = roles.one("prompt")
            message = empty("question") if column else _NO_QUESTION
            self._unasked[item.id] = Problem(message, table.file, row if column else None, column)
        if old is item:
            return
        if clash := _clash(old, item):
            message = f"The id {quoted(item.id)} came earlier with {clash[1]}. Give this row an id of its own"
            ending = ", or name its system." if clash[0] == "answer" else "."
            self.findings.add(Problem(message + ending, table.file, row, roles.one(clash[0])))
        else:
            self._items[item.id] = _joined(old, item)

    def finish(self) -> list[Item]:
        unasked = (problem for id, problem in self._unasked.items() if self._items[id].prompt is None)
        self.findings.add(*dict.fromkeys(unasked))
        return list(self._items.values())


_NO_QUESTION = "No column was recognised as the question. Say which it is (--column NAME=prompt)."


def _clash(old: Item, new: Item) -> tuple[str, str] | None:
    if (
        old.prompt
        and new.prompt
        and old.prompt != new.prompt
        and content_id(old.prompt) != content_id(new.prompt)
    ):
        return "prompt", "another question"
    if old.history and new.history and old.history != new.history:
        return "history", "other earlier turns"
    if old.group and new.group and old.group != new.group:
        return "group", "another group"
    given = {response.system: (response.text, response.passages) for response in old.responses}
    if any(given.get(r.system, (r.text, r.passages)) != (r.text, r.passages) for r in new.responses):
        return "answer", "another answer"
    return None


def _joined(old: Item, new: Item) -> Item:
    """Metadata on which two systems' rows differ moves from the item to their answers."""
    systems = {response.system for response in old.responses}
    added = [response for response in new.responses if response.system not in systems]
    kept, metadata = old.responses, new.metadata | old.metadata
    if added and kept and old.metadata != new.metadata:
        metadata = {k: v for k, v in old.metadata.items() if k in new.metadata and new.metadata[k] == v}
        kept, added = _with(kept, old.metadata, metadata), _with(added, new.metadata, metadata)
    return Item(
        old.id,
        old.prompt if old.prompt is not None else new.prompt,
        old.history or new.history,
        old.references + [text for text in new.references if text not in old.references],
        old.reference_contexts + [t for t in new.reference_contexts if t not in old.reference_contexts],
        metadata,
        old.group or new.group,
        kept + added,
    )


def _with(responses: list[Response], metadata: Record, common: Record) -> list[Response]:
    own = {key: value for key, value in metadata.items() if key not in common}
    return (
        [replace(response, metadata=own | response.metadata) for response in responses] if own else responses
    )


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
        items = _identified(items, squash(roles.one("group") or "") in _QUESTION_IDS)
    rated = table.ratings is not None or bool(roles.all(*SCORES))
    for row, item in zip(distinct.index.tolist(), items, strict=True):
        if item.id and (item.prompt is not None or item.responses or not rated):
            shelf.add(item, table, row, roles)
        elif not item.id and (not rated or table.ratings is not None):
            shelf.findings.add(Problem(no_id(roles), table.file, row, roles.one("id") or roles.one("prompt")))
    return pd.Series(pd.array([item.id for item in items], "str").take(same), cells.index)


def no_id(roles: Roles) -> str:
    if not roles.all("id", "prompt") and roles.all(*TEXT):
        return _NO_QUESTION
    return empty("question" if roles.one("prompt") and not roles.one("id") else "id")


def empty(what: str) -> str:
    return f"The {what} is empty. Fill it in, or delete the row."


def _identified(items: list[Item], group_names_question: bool) -> list[Item]:
    """The question makes the id. Where one system has several answers to it, the answer does too."""

    def of_question(item: Item) -> str:
        if group_names_question and item.group:
            return item.group
        return content_id(item.prompt, item.history) if item.prompt else ""

    def said(response: Response) -> str:
        return response.text or "\n".join(passage["text"] for passage in response.passages)

    ids = [of_question(item) for item in items]
    first: dict[tuple[str, str | None], object] = {}
    shared = set()
    for id, item in zip(ids, items, strict=True):
        answers: dict[str | None, object] = {response.system: said(response) for response in item.responses}
        pair = set(answers) if len(answers) > 1 else None
        answers[None] = pair, item.prompt if group_names_question else None
        if any(first.setdefault((id, system), answer) != answer for system, answer in answers.items()):
            shared.add(id)
    for n, item in enumerate(items):
        if ids[n] and ids[n] in shared:
            own = sorted(f"{response.system}\x1f{said(response)}" for response in item.responses)
            ids[n] += f"-{content_id(item.prompt or '', item.history, own)[:8]}"
    return [replace(item, id=id) for item, id in zip(items, ids, strict=True)]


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
        for self.row, *values in zip(
            frame.index.tolist(), *(frame[name].tolist() for name in names), strict=True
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
