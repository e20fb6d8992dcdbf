"""What a judge must show before it is trusted, and the decision."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from reviewkit.domain.figures import Figure
from reviewkit.domain.model import Model

Decision = Literal["trusted", "not_trusted", "undecided"]
CheckResult = Literal["passed", "failed", "undecided"]
CheckName = Literal["kappa", "let_through", "failures", "consistency"]
CHECK_TITLES: dict[CheckName, str] = {
    "kappa": "Agreement beyond chance (kappa)",
    "let_through": "Bad answers let through",
    "failures": "Judge failures",
    "consistency": "Same verdict in both orders",
}
WITHHELD = "The figure is withheld, since it could give away single ratings."


class GateCriteria(Model):
    min_kappa: float = Field(ge=0, lt=1)
    max_let_through: float | None = Field(default=None, gt=0, le=1)
    """The share of bad answers that the judge may pass."""
    max_failures: float = Field(default=0.05, gt=0, le=1)
    """The share of items on which the judge may give no usable score."""
    min_consistency: float | None = Field(default=None, ge=0, lt=1)
    """For pairs: the share that must get the same verdict in both orders."""


@dataclass(frozen=True)
class Check:
    name: CheckName
    figure: Figure
    limit: float
    is_floor: bool
    result: CheckResult

    @property
    def on_course(self) -> bool | None:
        """Whether the estimate itself meets the limit, whatever its interval."""
        value = self.figure.value
        return None if value is None else value >= self.limit if self.is_floor else value <= self.limit

    @property
    def style(self) -> str:
        return ".3f" if self.name == "kappa" else ".1%"

    @property
    def requirement(self) -> str:
        return f"{'at least' if self.is_floor else 'at most'} {self.limit:{self.style}}"


@dataclass(frozen=True)
class GateResult:
    decision: Decision
    more_ratings: int | None
    """About how many more rated items would decide it: 0 once decided, None if more would not help."""
    checks: tuple[Check, ...]
    reasons: tuple[str, ...]
    n: int
    looks: int
    confidence: float
    """Of the checks' intervals. It rises with every look."""
