"""What defines a judge."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from reviewkit.domain.model import Model

Kind = Literal["converse", "openai", "baseline"]
RUNNABLE: tuple[Kind, ...] = ("converse", "openai", "baseline")
KIND_NAMES = {
    "converse": "Amazon Bedrock",
    "openai": "OpenAI-compatible",
    "baseline": "Built in",
    "bedrock": "Bedrock job",
    "imported": "Imported",
}
BASELINE = "Word-overlap baseline"
MAX_PROMPT_CHARACTERS = 50_000

VARIABLE = re.compile(r"\{\{([^{}]*)\}\}")
_REQUIRED = {
    "prompt": ("criterion", "levels", "question", "answer"),
    "pair_prompt": ("criterion", "levels", "question", "answers"),
}
_OPTIONAL = {"prompt": ("examples", "passages", "reference"), "pair_prompt": ("examples", "reference")}

DEFAULT_PROMPT = """\
You are standing in for an expert reviewer. Rate the material below on one criterion, and on nothing else.

{{criterion}}

The levels:
{{levels}}

{{examples}}

{{question}}

{{passages}}

{{answer}}

{{reference}}

Check the material against the criterion, then choose the level whose description fits best. \
Length and a confident tone earn nothing by themselves."""

DEFAULT_PAIR_PROMPT = """\
You are standing in for an expert reviewer. Compare two answers on one criterion, and on nothing else.

{{criterion}}

The levels:
{{levels}}

{{examples}}

{{question}}

{{answers}}

{{reference}}

Check each answer against the criterion, then compare them. Their order means nothing. \
Length beyond what the criterion needs earns nothing."""


class Example(Model):
    """An item that an expert rated, shown to the judge. Its text is frozen, so the prompt never drifts."""

    measure_id: str
    subject_id: int
    """Where it came from. The judge has seen its rating, so it must leave the scoring."""
    text: str = Field(min_length=1)
    """From `prompts.example_text`."""
    value: float
    note: str = ""


class JudgeSpec(Model):
    """Everything that can change a judge's scores. A change to any of it makes a new version."""

    kind: Kind
    model: str = Field(default="", max_length=2_048)
    endpoint: str = ""
    """The name of an OpenAI-compatible server in the operator's configuration."""
    region: str = ""
    """For Bedrock. Empty means the Region of the AWS configuration."""
    prompt: str = Field(default=DEFAULT_PROMPT, max_length=MAX_PROMPT_CHARACTERS)
    pair_prompt: str = Field(default=DEFAULT_PAIR_PROMPT, max_length=MAX_PROMPT_CHARACTERS)
    temperature: float = Field(default=0, ge=0, le=2)
    max_tokens: int = Field(default=2_000, ge=1, le=200_000)
    examples: tuple[Example, ...] = ()
    remap: dict[str, dict[float, float]] = Field(default_factory=dict)
    """By measure id: the level stored for each level that the judge gives to a single answer."""

    @field_validator("prompt", "pair_prompt")
    @classmethod
    def _plain_line_ends(cls, template: str) -> str:
        return template.replace("\r\n", "\n")

    @field_validator("endpoint", "region")
    @classmethod
    def _lower_case(cls, name: str) -> str:
        return name.lower()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind != "baseline" and not self.model:
            raise ValueError("Name the model that will judge.")
        if (self.kind == "openai") != bool(self.endpoint):
            raise ValueError("An OpenAI-compatible judge needs an endpoint, and no other kind takes one.")
        if self.region and self.kind != "converse":
            raise ValueError("Only a Bedrock judge takes a Region.")
        if self.region and not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", self.region):
            raise ValueError(f"“{self.region}” is not an AWS Region. Write one such as us-east-1.")
        if self.kind == "converse" and self.temperature > 1:
            raise ValueError("Bedrock takes a temperature from 0 to 1.")
        self._check_template("prompt", "The prompt")
        self._check_template("pair_prompt", "The pair prompt")
        return self

    def _check_template(self, field: str, title: str) -> None:
        used = [name.strip() for name in VARIABLE.findall(getattr(self, field))]
        known = (*_REQUIRED[field], *_OPTIONAL[field])
        required = (*_REQUIRED[field], "examples") if self.examples else _REQUIRED[field]
        if unknown := [name for name in used if name not in known]:
            raise ValueError(f"{title} cannot use {_braced(*unknown)}. It can use {_braced(*known)}.")
        if missing := [name for name in required if name not in used]:
            raise ValueError(f"{title} must include {_braced(*missing)}.")

    def remapped(self, measure_id: str, value: float) -> float:
        return self.remap.get(measure_id, {}).get(value, value)


def judge_label(name: str, number: int) -> str:
    """How a version is named in every table and chart."""
    return name if number == 1 else f"{name} v{number}"


def _braced(*names: str) -> str:
    return ", ".join("{{" + name + "}}" for name in names)
