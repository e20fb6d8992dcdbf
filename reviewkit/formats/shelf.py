"""Which rows are the same item: ids, and the joining of rows that share one."""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from reviewkit.domain.errors import Problem
from reviewkit.domain.items import Item, Response, Turn
from reviewkit.formats.cells import (
    quoted,
)
from reviewkit.formats.findings import Findings
from reviewkit.formats.records import Record
from reviewkit.formats.roles import SCORES, TEXT, Roles
from reviewkit.formats.tables import Table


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


def no_id(roles: Roles) -> str:
    if not roles.all("id", "prompt") and roles.all(*TEXT):
        return _NO_QUESTION
    return empty("question" if roles.one("prompt") and not roles.one("id") else "id")


def empty(what: str) -> str:
    return f"The {what} is empty. Fill it in, or delete the row."


def identified(items: list[Item], group_names_question: bool) -> list[Item]:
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
