"""What both kinds of trace come down to: turns, which join into conversations."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewkit.domain.items import Item, Response, Turn
from reviewkit.domain.trajectory import TOOL_ROLE, step_text
from reviewkit.formats.findings import refusal
from reviewkit.formats.records import Record


class Line(NamedTuple):
    file: str
    row: int
    record: Record


@dataclass(frozen=True)
class Spans:
    """A turn's spans and log events as they came, for AgentCore to score."""

    records: list[Record]
    tool_spans: list[str]
    """The span id of each tool call."""
    fault: str
    """Why AgentCore would refuse them; "" if no reason is known."""


@dataclass(frozen=True)
class AgentTurn:
    start: Line
    id: str
    session: str
    time: str | float
    question: str | None
    response: Response
    notes: list[str] = field(default_factory=list)
    spans: Spans | None = None


@contextmanager
def reading(line: Line) -> Iterator[None]:
    """The readers trust the shape, so here a slip in it becomes a message that names its line."""
    try:
        yield
    except (KeyError, TypeError, AttributeError, IndexError, ValueError, RecursionError) as error:
        fault = f"it lacks “{error.args[0]}”" if isinstance(error, KeyError) else "a part has another shape"
        raise refusal(
            f"This is not a whole trace record: {fault}. Export it again.", line.file, line.row
        ) from None


def string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def conversations(turns: Iterable[AgentTurn]) -> Iterator[tuple[AgentTurn, Item]]:
    """An item for each turn, whose history has what was said and called before it in its session."""
    histories: dict[tuple[str, str], list[Turn]] = {}
    for turn in sorted(turns, key=lambda turn: turn.time):
        response = turn.response
        history = histories.setdefault((turn.session, response.system), [])
        yield turn, Item(turn.id, turn.question, list(history), group=turn.session, responses=[response])
        history.append(Turn(role="user", text=turn.question or ""))
        history += [Turn(role=TOOL_ROLE, text=step_text(call)) for call in response.tool_calls]
        history.append(Turn(role="assistant", text=response.text or ""))
