"""The owner's limits, what an evaluation on a sealed sample found, and the approval that rests on it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from reviewkit.domain.figures import Figure
from reviewkit.domain.gate import GateCriteria, GateResult
from reviewkit.domain.model import Model
from reviewkit.domain.rubric import Criterion

MAX_LOOKS = 10
"""Every result gives away a little of the ratings, so a sealed sample wears out."""
SEALED_SIZE = 150
RECHECK_SIZE = 50
MAX_SLICES = 20

Statistic = tuple[str, Figure, str, str]
"""Title, figure, number style and meaning."""


class SliceLimit(Model):
    """Limits that must also hold among the items with this value of a field."""

    field: str
    value: str
    min_kappa: float = Field(ge=0, lt=1)
    max_let_through: float | None = Field(default=None, gt=0, le=1)

    @property
    def name(self) -> str:
        return f"{self.field}: {self.value}"


class Limits(Model):
    overall: GateCriteria
    slices: tuple[SliceLimit, ...] = Field(default=(), max_length=MAX_SLICES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({each.name for each in self.slices}) < len(self.slices):
            raise ValueError("Give each slice once.")
        return self

    @classmethod
    def suggested(cls, criterion: Criterion) -> Self:
        overall = GateCriteria(
            min_kappa=0.6,
            max_let_through=None if criterion.scale.pass_level is None else 0.2,
            min_consistency=0.8 if criterion.mode == "pair" else None,
        )
        return cls(overall=overall)

    def within(self, part: SliceLimit) -> GateCriteria:
        return self.overall.changed(min_kappa=part.min_kappa, max_let_through=part.max_let_through)


@dataclass(frozen=True)
class Basis:
    """What an evaluation rests on, besides the versions of the rubric and the judge."""

    limits: Limits
    size: int
    experts: str
    """A digest of their ratings, with each item's group, weight and slices."""
    judge: str


@dataclass(frozen=True)
class Part:
    """The decision for the whole sample, whose `slice` is "", or for one slice."""

    slice: str
    metric: str
    """Its name in the ratings file."""
    criteria: GateCriteria
    result: GateResult


@dataclass(frozen=True)
class Findings:
    """Aggregates only."""

    result: GateResult
    """Of all the parts together."""
    parts: tuple[Part, ...]
    statistics: tuple[Statistic, ...]
    """Supporting evidence."""


@dataclass(frozen=True)
class Evaluation:
    id: int
    sample_id: int
    sample: str
    measure_id: str
    criterion: str
    look: int
    rubric_version_id: int
    judge_version_id: int
    judge: str
    basis: Basis
    findings: Findings
    author: str
    created_at: datetime

    @property
    def result(self) -> GateResult:
        return self.findings.result


@dataclass(frozen=True)
class Drift:
    verdict: Literal["drifted", "no_sign", "too_few"]
    before: Figure
    """Kappa at the approval."""
    result: GateResult
    """The fresh sample against the approved limits."""


@dataclass(frozen=True)
class Recheck:
    id: int
    sample_id: int
    drift: Drift | None
    created_at: datetime


@dataclass(frozen=True)
class Approval:
    id: int
    evaluation: Evaluation
    author: str
    own_judge: bool
    note: str
    created_at: datetime
    out_of_date: tuple[str, ...]
    """What has changed since. Empty while the approval stands."""
    rechecks: tuple[Recheck, ...]
    """Newest first."""
