"""How a sample is to be drawn."""

from typing import Self

from pydantic import Field, model_validator

from reviewkit.domain.model import Model
from reviewkit.domain.rubric import Mode


class JudgeScore(Model):
    judge_version_id: int
    criterion_id: int


class Design(Model):
    mode: Mode = "single"
    size: int | None = Field(default=None, ge=1)
    """None takes everything."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    systems: tuple[str, ...] = ()
    """Only these systems' answers, or the pairs among them. Empty means all."""
    stratify_by: str | JudgeScore | None = None
    """A metadata field, or a judge's score."""
    equal_strata: bool = False
    """As many from a rare stratum as from a common one. The weights undo the tilt."""
    sealed: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.stratify_by is not None and self.size is None:
            raise ValueError("A stratified sample needs a size.")
        return self

    @property
    def method(self) -> str:
        if self.size is None:
            return "all"
        return "random" if self.stratify_by is None else "stratified"
