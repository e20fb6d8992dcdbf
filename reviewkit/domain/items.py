"""Questions and the answers that systems gave to them.

The small parts are plain dictionaries because they are stored as JSON, by the hundred thousand.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, NotRequired, TypedDict

from reviewkit.domain.errors import NotFound

DEFAULT_SYSTEM = "default"
_MARKS = re.compile(r"\.?(?: ?\[\d+\])+")


class Turn(TypedDict):
    role: str
    text: str


class Passage(TypedDict):
    text: str
    source: NotRequired[str]
    score: NotRequired[float]
    metadata: NotRequired[dict[str, Any]]
    cited_only: NotRequired[bool]
    """Cited by the answer, though absent from what was retrieved."""


class Citation(TypedDict):
    text: str
    """The words of the answer that the citation supports."""
    passages: list[int]
    """Passage numbers, counted from 1."""


class ToolCall(TypedDict):
    name: str
    arguments: Any
    result: NotRequired[str]
    rationale: NotRequired[str]
    """Why the agent said it made the call."""


@dataclass(frozen=True, slots=True)
class Response:
    """One system's output. `text` is None when it only retrieves."""

    system: str = DEFAULT_SYSTEM
    text: str | None = None
    model: str | None = None
    passages: list[Passage] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Item:
    """A question, with the turns before it. `prompt` is None when only its ratings were imported."""

    id: str
    prompt: str | None = None
    history: list[Turn] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    reference_contexts: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    group: str | None = None
    """Names items that are not independent. Without it, items that ask the same question form a group."""
    responses: list[Response] = field(default_factory=list)
    part: str | None = None
    """Set when only a part is being rated: `passage 3`, `tool_call 2` or `conversation`."""

    @property
    def kind_of_part(self) -> str | None:
        return self.part and self.part.partition(" ")[0]


@dataclass(frozen=True, slots=True)
class Subject:
    """The thing rated: `item.responses` holds its one answer, or a pair's A and B."""

    id: int
    item: Item


def check_systems(wanted: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [system for system in wanted if system not in known]:
        raise NotFound(f"This dataset has no system called “{unknown[0]}”. It has: {', '.join(known)}.")


def group_of(item: Item) -> str:
    """Without a named group, items belong together when their conversations open with the same question."""
    if item.group:
        return item.group
    question = next((turn["text"] for turn in item.history if turn["role"] == "user"), item.prompt)
    words = " ".join(question.casefold().split()) if question else f"\n{item.id}"
    return "q-" + blake2b(words.encode(), digest_size=8).hexdigest()


def ranked(passages: Sequence[Passage]) -> list[Passage]:
    """Those that were retrieved. One that is only cited has no rank."""
    return [passage for passage in passages if not passage.get("cited_only")]


def focused(item: Item, part: str) -> Item:
    """The item cut down to what the rater of this part should see. A tool call is rated without hindsight."""
    [response] = item.responses
    kind, _, number = part.partition(" ")
    if kind == "passage":
        response = replace(response, passages=[ranked(response.passages)[int(number) - 1]], citations=[])
    elif kind == "tool_call":
        response = replace(
            response, text=None, passages=[], citations=[], tool_calls=response.tool_calls[: int(number)]
        )
    return replace(item, responses=[response], part=part)


def blinded(item: Item, *, swapped: bool = False) -> Item:
    """The item with nothing that says where its answers came from, and a pair in the order shown."""
    responses = [
        replace(
            response,
            system="",
            model=None,
            metadata={},
            passages=[_blinded(passage) for passage in response.passages],
        )
        for response in item.responses
    ]
    kind = item.kind_of_part  # a passage's rank would sway its rater
    return replace(
        item, id="", group=None, metadata={}, part=kind, responses=responses[::-1] if swapped else responses
    )


def _blinded(passage: Passage) -> Passage:
    """A source's folder, a score and metadata can each give the retriever away."""
    shown: Passage = {"text": passage["text"], "cited_only": passage.get("cited_only", False)}
    if source := passage.get("source"):
        shown["source"] = source.rstrip("/").rpartition("/")[2]
    return shown


def cited_text(response: Response) -> str:
    """The answer with a mark such as [2] after each cited span, as both people and judges read it."""
    text = response.text or ""
    marks: dict[int, list[int]] = {}
    start = 0
    for citation in response.citations:
        # Citations come in the order of the text, so a repeated phrase is looked for further on first.
        found = text.find(citation["text"], start)
        found = found if found >= 0 else text.find(citation["text"])
        start = found + len(citation["text"].rstrip()) if found >= 0 and citation["text"] else len(text)
        written = _MARKS.match(text, start)
        present = citation["text"] + written.group() if written else citation["text"]
        marks.setdefault(start, []).extend(n for n in citation["passages"] if f"[{n}]" not in present)
    for end in sorted(marks, reverse=True):
        if numbers := "".join(f"[{n}]" for n in dict.fromkeys(marks[end])):
            text = f"{text[:end]} {numbers}{text[end:]}"
    return text
