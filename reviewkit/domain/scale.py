"""The levels that a rating can take, and which of them pass."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from reviewkit.domain.model import Model

MAX_LEVELS = 101  # enough for 0-100


class Level(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    value: float
    label: str = Field(min_length=1)
    description: str = ""


class Scale(Model):
    """Levels in rising order of value. The values of unordered labels are only codes."""

    kind: Literal["pass_fail", "ordered", "labels"]
    levels: tuple[Level, ...] = Field(min_length=2, max_length=MAX_LEVELS)
    higher_is_better: bool = True
    pass_from: float | None = None
    """The worst level of an ordered scale that still passes."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(low >= high for low, high in pairwise(self.values)):
            raise ValueError("List the levels from the lowest value to the highest, each value once.")
        if len({level.label.casefold() for level in self.levels}) < len(self.levels):
            raise ValueError("Give each level a label of its own.")
        if self.kind == "pass_fail" and len(self.levels) != 2:
            raise ValueError("A pass/fail scale has exactly two levels.")
        if self.pass_from is None:
            return self
        if self.kind != "ordered":
            raise ValueError("Only an ordered scale takes a pass level.")
        if self.pass_from not in self.values:
            raise ValueError(f"The pass level {self.pass_from:g} is not a level of the scale {self}.")
        if all(self.passes(value) for value in self.values):
            raise ValueError(f"With the pass level at {self.pass_from:g}, every answer would pass.")
        return self

    @classmethod
    def of(cls, values: Iterable[float], pass_from: float | None = None) -> Self:
        """An ordered scale whose labels are its numbers."""
        levels = [{"value": value, "label": f"{value:g}"} for value in values]
        return cls.parse({"kind": "ordered", "levels": levels, "pass_from": pass_from})

    @property
    def values(self) -> tuple[float, ...]:
        return tuple(level.value for level in self.levels)

    @property
    def ordered(self) -> bool:
        return self.kind != "labels"

    @property
    def pass_level(self) -> float | None:
        """The worst passing value, if there is one."""
        if self.kind == "pass_fail":
            return self.values[1 if self.higher_is_better else 0]
        return self.pass_from

    def passes(self, value: float) -> bool | None:
        """Whether the value is good enough; None without a pass level."""
        bar = self.pass_level
        if bar is None:
            return None
        return value >= bar if self.higher_is_better else value <= bar

    def label(self, value: float) -> str:
        """The level's label, or the bare number for a value between levels."""
        return next((level.label for level in self.levels if level.value == value), f"{value:g}")

    def __str__(self) -> str:
        values = self.values
        if self.ordered and all(high - low == 1 for low, high in pairwise(values)):
            return f"{values[0]:g} to {values[-1]:g}"
        return ", ".join(level.label for level in self.levels)


PASS_FAIL = Scale(kind="pass_fail", levels=(Level(value=0, label="Fail"), Level(value=1, label="Pass")))


def preference_scale(*, strength: bool) -> Scale:
    """The signed scale of a pair: positive favours answer A, whichever was shown first."""
    labels = {-1: "B is better", 0: "Tie", 1: "A is better"}
    if strength:
        labels = {-2: "B is much better", **labels, 2: "A is much better"}
    return Scale(kind="ordered", levels=tuple(Level(value=v, label=label) for v, label in labels.items()))
