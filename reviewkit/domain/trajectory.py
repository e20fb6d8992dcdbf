"""An agent's steps in words, and whether they follow the expected tools."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from reviewkit.domain.figures import Figure
from reviewkit.domain.items import ToolCall

TOOL_ROLE = "tool"
"""In an item's history, a call that the agent made in an earlier turn."""
EXPECTED_FIELD = "expected_tools"
RULES = {
    "exact": "The expected tools in order, and no others.",
    "in_order": "The expected tools in order, with other calls allowed.",
    "any_order": "Each expected tool, as often as it is listed, with other calls allowed.",
}


def step_lines(call: ToolCall) -> list[tuple[str, str]]:
    """What both people and judges read of a call, each line under its heading."""
    given = call["arguments"]
    arguments = given.items() if isinstance(given, dict) else [("With", given)] if given else []
    lines = [*([("Why", call["rationale"])] if "rationale" in call else []), *arguments]
    lines += [("Result", call["result"])] if "result" in call else []
    return [
        (name, value if isinstance(value, str) else orjson.dumps(value).decode()) for name, value in lines
    ]


def step_text(call: ToolCall) -> str:
    return "\n".join([call["name"], *(f"{name}: {value}" for name, value in step_lines(call))])


@dataclass(frozen=True, slots=True)
class Trajectory:
    """The tools of one turn or one whole conversation, beside those expected."""

    id: str
    system: str
    group: str
    response_id: int
    """Its last turn."""
    expected: Sequence[str]
    called: Sequence[str]
    exact: bool
    in_order: bool
    any_order: bool

    @property
    def difference(self) -> str:
        expected, called = Counter(self.expected), Counter(self.called)
        parts = {"Missing": expected - called, "Extra": called - expected}
        said = [f"{title}: {', '.join(names.elements())}" for title, names in parts.items() if names]
        return ". ".join([*said, *(["Out of order"] if self.any_order and not self.in_order else [])])


def match(expected: Sequence[str], called: Sequence[str]) -> tuple[bool, bool, bool]:
    """Whether each of RULES holds."""
    remaining = iter(called)
    in_order = all(name in remaining for name in expected)
    return list(expected) == list(called), in_order, in_order or Counter(expected) <= Counter(called)


@dataclass(frozen=True)
class Matches:
    trajectories: list[Trajectory]
    rates: dict[str, dict[str, Figure]]
    """By system, then by rule."""
    unchecked: int
    """Turns for which nothing is expected."""
