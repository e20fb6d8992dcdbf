"""Criteria: the one definition behind both the expert's form and the judge's prompt."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from reviewkit.domain.model import Model
from reviewkit.domain.scale import Scale, preference_scale

Mode = Literal["single", "pair", "passage", "tool_call", "conversation"]
MODES: dict[Mode, str] = {
    "single": "single answers",
    "pair": "pairs",
    "passage": "passages",
    "tool_call": "tool calls",
    "conversation": "whole conversations",
}
"""What a criterion can rate. The last three are rated one at a time, as single answers are."""
Evidence = Literal["answer", "passages", "citations", "reference"]
EVIDENCE: tuple[Evidence, ...] = ("answer", "passages", "citations", "reference")


class Criterion(Model):
    name: str = Field(min_length=1, max_length=200)
    guidance: str = ""
    """The question put to the rater, and how to decide it."""
    scale: Scale
    mode: Mode = "single"
    allow_not_applicable: bool = False
    evidence: tuple[Evidence, ...] = Field(default=EVIDENCE, min_length=1)
    """What the rater sees besides the question and its earlier turns."""
    needs: tuple[Evidence, ...] = ()
    """Evidence without which a judge skips the item instead of guessing."""
    builtin: str | None = None
    """The Bedrock built-in metric whose levels these are, such as `Builtin.Faithfulness`."""

    @field_validator("evidence", "needs")
    @classmethod
    def _in_fixed_order(cls, chosen: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
        return tuple(part for part in EVIDENCE if part in chosen)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if hidden := set(self.needs) - set(self.evidence):
            raise ValueError(f"It needs evidence that it does not show: {', '.join(sorted(hidden))}.")
        if "citations" in self.evidence and not {"answer", "passages"} <= set(self.evidence):
            raise ValueError("Citations link the answer to its passages, so show those too.")
        if self.mode == "passage" and "passages" not in self.evidence:
            raise ValueError("To rate a passage, show the passages.")
        if self.mode == "tool_call" and "answer" not in self.evidence:
            raise ValueError("To rate a tool call, show the answer: the calls come with it.")
        preferences = [preference_scale(strength=strength).values for strength in (False, True)]
        if self.mode == "pair" and self.scale.values not in preferences:
            raise ValueError("A pair is rated from -1 to 1, or from -2 to 2 with strength.")
        return self

    def edited(self, **fields: Any) -> Self:
        """As `changed`. With other levels it no longer mirrors a built-in metric."""
        new = self.changed(**fields)
        return new if new.scale.values == self.scale.values else new.changed(builtin=None)

    @property
    def structure(self) -> tuple[Any, ...]:
        """What must stay the same for old ratings to count, even when a change is called a clarification."""
        scale = self.scale
        levels = scale.values if scale.ordered else tuple((x.value, x.label) for x in scale.levels)
        return (scale.ordered, levels, self.mode, self.allow_not_applicable, self.evidence)

    @property
    def wording(self) -> tuple[Any, ...]:
        """Everything that a rater reads."""
        return (self.name, self.guidance, tuple((x.label, x.description) for x in self.scale.levels))


class Rubric(Model):
    name: str = Field(min_length=1, max_length=200)
    instructions: str = ""
    """What reviewers read before they start."""
    criteria: tuple[Criterion, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({criterion.name.casefold() for criterion in self.criteria}) < len(self.criteria):
            raise ValueError("Give each criterion a name of its own.")
        return self
