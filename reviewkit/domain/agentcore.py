"""AgentCore's evaluators: writing one from a criterion, and checking it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, Self

from reviewkit.domain.bedrock.checks import Finding
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.model import Model
from reviewkit.domain.rubric import MODES, Criterion, Mode
from reviewkit.domain.scale import Scale

Level = Literal["SESSION", "TRACE", "TOOL_CALL"]
LEVELS: dict[Mode, Level] = {"conversation": "SESSION", "single": "TRACE", "tool_call": "TOOL_CALL"}
PLACEHOLDERS = {
    "SESSION": (
        "context",
        "available_tools",
        "actual_tool_trajectory",
        "assertions",
        "expected_tool_trajectory",
    ),
    "TRACE": ("context", "assistant_turn", "expected_response"),
    "TOOL_CALL": ("context", "available_tools", "tool_turn"),
}
GROUND_TRUTH = ("assertions", "expected_tool_trajectory", "expected_response")
MAX_LEVELS, MAX_LABEL, MAX_NAME = 20, 100, 48

_MATERIAL = {
    "SESSION": "The conversation:\n{context}",
    "TRACE": "The conversation so far:\n{context}\n\nThe turn to rate:\n{assistant_turn}",
    "TOOL_CALL": "The tools:\n{available_tools}\n\nThe conversation so far:\n{context}\n\n"
    "The tool call to rate:\n{tool_turn}",
}
_REFERENCE = {
    "SESSION": "What must hold:\n{assertions}",
    "TRACE": "The reference answer:\n{expected_response}",
}
# Words that mean one thing at different levels, or in other tools. A level's own come first.
_ALIKE = (
    ("assistant_turn", "tool_turn", "context", "prediction", "answer", "response", "output"),
    ("tool_turn", "actual_tool_trajectory", "context", "tool_call", "tool_calls", "trajectory"),
    ("expected_response", "assertions", "ground_truth", "reference", "expected"),
    ("context", "prompt", "question", "input", "conversation", "history"),
    ("available_tools", "tools"),
    ("expected_tool_trajectory", "expected_tools", "expected_trajectory"),
)
_BRACED = re.compile(r"\{+\s*(\w+)\s*\}+")


class Draft(Model):
    """An evaluator to create: a model's instructions for a criterion, or a Lambda function."""

    name: str
    criterion: Criterion
    instructions: str = ""
    model: str = ""
    lambda_arn: str = ""

    @classmethod
    def of(cls, criterion: Criterion, *, ground_truth: bool = False) -> Self:
        level = level_of(criterion)
        # Braces in the expert's wording must not pass for placeholders.
        wording = f"{criterion.name}\n{criterion.guidance}".translate(str.maketrans("{}", "()")).strip()
        parts = [
            f"Rate the agent on one criterion, and on nothing else.\n\nThe criterion: {wording}",
            _MATERIAL[level],
        ]
        parts += [_REFERENCE[level]] if ground_truth and level in _REFERENCE else []
        name = re.sub(r"^[^a-zA-Z]+", "", re.sub(r"[^a-zA-Z0-9]+", "_", criterion.name))[:MAX_NAME].rstrip(
            "_"
        )
        return cls(name=name or "evaluator", criterion=criterion, instructions="\n\n".join(parts))

    def request(self) -> dict[str, Any]:
        """The arguments of `create_evaluator`."""
        model = {"bedrockEvaluatorModelConfig": {"modelId": self.model}}
        judge = {
            "instructions": self.instructions,
            "ratingScale": _rating_scale(self.criterion.scale),
            "modelConfig": model,
        }
        code = {"lambdaConfig": {"lambdaArn": self.lambda_arn}}
        config = {"codeBased": code} if self.lambda_arn else {"llmAsAJudge": judge}
        return {"evaluatorName": self.name, "level": level_of(self.criterion), "evaluatorConfig": config}

    def check(self) -> list[Finding]:
        faults = list(name_faults(self.name))
        if self.lambda_arn:
            if not re.fullmatch(
                r"arn:aws[\w-]*:lambda:[a-z\d-]+:\d{12}:function:[\w.-]+(:[$\w-]+)?", self.lambda_arn
            ):
                faults.append("Give the function’s whole ARN: arn:aws:lambda:REGION:ACCOUNT:function:NAME.")
            return [Finding("error", fault) for fault in faults]
        levels = self.criterion.scale.levels
        if len(levels) > MAX_LEVELS or any(len(level.label) > MAX_LABEL for level in levels):
            faults.append(
                f"AgentCore takes {MAX_LEVELS} levels at most, with labels of {MAX_LABEL} characters."
            )
        return [*(Finding("error", f) for f in faults), *check(self.instructions, level_of(self.criterion))]


def level_of(criterion: Criterion) -> Level:
    if criterion.mode not in LEVELS:
        raise ReviewkitError(
            f"“{criterion.name}” rates {MODES[criterion.mode]}, which AgentCore does not score."
        )
    return LEVELS[criterion.mode]


def name_faults(name: str, longest: int = MAX_NAME) -> Iterator[str]:
    if len(name) > longest or not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]*", name):
        yield f"A name is a letter, then letters, digits or underscores (no hyphens): {longest} at most."


def check(instructions: str, level: str) -> list[Finding]:
    """Each wrong placeholder, with the right one where there is one. Errors come first."""
    own, faults, used = PLACEHOLDERS[level], [], []
    offer = f"At the level {level} there are: {_braced(*own)}."
    for found in _BRACED.finditer(instructions):
        name = found[1]
        if name not in own:
            meant = _meant(name.lower(), own)
            faults.append(
                f"{found[0]} is not a placeholder of the level {level}. "
                f"{f'Write {_braced(meant)}.' if meant else offer}"
            )
        elif found[0] != _braced(name):
            faults.append(f"Write {found[0]} as {_braced(name)}, in single braces with no spaces.")
        used.append(name)
    if not used:
        faults.append(f"The instructions need a placeholder, or the model sees nothing to rate. {offer}")
    findings = [Finding("error", fault) for fault in dict.fromkeys(faults)]
    if truth := [name for name in GROUND_TRUTH if name in used and name in own]:
        findings.append(
            Finding("warning", f"{_braced(*truth)} is ground truth, so this cannot score live traffic.")
        )
    return findings


def _meant(name: str, own: tuple[str, ...]) -> str | None:
    alike = (other for words in _ALIKE if name in words for other in words if other in own)
    return next(alike, None) or next(iter(get_close_matches(name, own, 1, 0.75)), None)


def _braced(*names: str) -> str:
    return ", ".join("{" + name + "}" for name in names)


def _rating_scale(scale: Scale) -> dict[str, Any]:
    levels = [{"label": x.label, "definition": x.description or x.label} for x in scale.levels]
    if not scale.ordered:
        return {"categorical": levels}
    lowest = min(0, scale.values[0])  # AgentCore takes no negative value; the labels lead back
    return {
        "numerical": [x | {"value": value - lowest} for x, value in zip(levels, scale.values, strict=True)]
    }


@dataclass(frozen=True)
class Evaluator:
    """As AWS describes it. A listing leaves `config` empty."""

    id: str
    name: str
    level: str
    status: str
    locked: bool
    config: dict[str, Any]

    @property
    def builtin(self) -> bool:
        return "." in self.id

    @property
    def base(self) -> str:
        """The built-in evaluator that this is, or that it runs on another model."""
        return self.id if self.builtin else self.config.get("derived", {}).get("baseEvaluatorId", "")

    @property
    def instructions(self) -> str:
        return "" if self.builtin else self.config.get("llmAsAJudge", {}).get("instructions", "")

    @property
    def model(self) -> str:
        models = (config for kind in self.config.values() for config in kind.get("modelConfig", {}).values())
        return next((config["modelId"] for config in models), "")

    @property
    def needs(self) -> list[str]:
        """The ground truth without which it cannot score."""
        if self.base.startswith("Builtin.Trajectory"):
            return ["expected_tool_trajectory"]
        return [name for name in GROUND_TRUTH if _braced(name) in self.instructions]


@dataclass(frozen=True)
class Average:
    score: float | None
    scored: int
    failed: int


@dataclass(frozen=True)
class BatchResult:
    """A batch evaluation, of which AWS returns only an average for each evaluator."""

    id: str
    name: str
    status: str
    window: str
    averages: dict[str, Average]
    errors: list[str]

    @property
    def complete(self) -> bool:
        return self.status.startswith("COMPLETED")


@dataclass(frozen=True)
class Configuration:
    """An online configuration, which scores live traffic, at a charge, for as long as it is on."""

    id: str
    name: str
    on: bool
    status: str
    failure: str
