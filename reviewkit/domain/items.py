"""Questions and the answers that systems gave to them.

The small parts are plain dictionaries because they are stored as JSON, by the hundred thousand.
"""

from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

DEFAULT_SYSTEM = "default"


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


@dataclass(frozen=True, slots=True)
class Subject:
    """The thing rated: `item.responses` holds its one answer, or a pair's A and B."""

    id: int
    item: Item
