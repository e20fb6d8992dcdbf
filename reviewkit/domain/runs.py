"""What a judge is asked to run on, and how far it has got."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from reviewkit.domain.model import Model
from reviewkit.domain.rubric import Mode

MAX_CONCURRENCY = 64
MAX_REPEATS = 10
BUDGET_SPENT = "The token budget is spent. Resume with a larger one to go on."

Purpose = Literal["judge", "padding"]
Status = Literal["running", "paused", "cancelled", "done"]


class Plan(Model):
    dataset_id: int
    judge_version_id: int
    rubric_version_id: int
    sample_id: int | None = None
    """None means the whole dataset: its single answers or pairs, as `mode` says, from `systems` or all."""
    mode: Mode = "single"
    systems: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    """By name. Empty means all of the rubric's that suit the mode."""
    purpose: Purpose = "judge"
    """A padding run judges answers lengthened by empty words, and counts in no other figure."""
    repeats: int = Field(default=1, ge=1, le=MAX_REPEATS)
    """The first gives the rating; the others show how much the judge wavers."""
    only_new: bool = False
    """Leave out the sample's items that this judge version has already scored."""
    concurrency: int = Field(default=8, ge=1, le=MAX_CONCURRENCY)
    token_budget: int | None = Field(default=None, ge=1, le=10**15)


@dataclass(frozen=True)
class Estimate:
    subjects: int
    calls: int
    tokens: int
    """Read and written. Rough: tokenisers differ, and a model that thinks writes much more."""

    def __str__(self) -> str:
        rounded = round(self.tokens, 2 - len(str(self.tokens)))
        cost = f"about {rounded:,} tokens" if self.tokens else "no tokens"
        return f"{self.calls:,} calls on {self.subjects:,} items, using {cost}."


@dataclass(frozen=True)
class Run:
    id: int
    plan: Plan
    judge: str
    rubric: str
    dataset: str
    sample_id: int
    sample: str
    status: Status
    reason: str
    """Why it paused, and what to do."""
    calls: int
    pending: int
    outcomes: dict[str, int]
    """Calls by the outcome of their latest attempt."""
    input_tokens: int
    output_tokens: int
    dropped: list[str]
    """The parts of a request that the model refused."""
    created_at: datetime

    @property
    def title(self) -> str:
        padding = ", padded" if self.plan.purpose == "padding" else ""
        return f"Run {self.id}: {self.judge} on {self.sample}{padding} ({self.rubric})"

    @property
    def progress(self) -> str:
        parts = [f"{self.calls - self.pending:,} of {self.calls:,} calls"]
        parts += [f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in self.outcomes.items() if n]
        if self.input_tokens:
            parts.append(f"{self.input_tokens:,} tokens read, {self.output_tokens:,} written")
        if self.dropped:
            parts.append(f"the model refused, so the run did without: {', '.join(self.dropped)}")
        return " · ".join(parts)
