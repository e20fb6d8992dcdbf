"""What a judge's scores say about the systems. Field names are the public JSON keys."""

from dataclasses import dataclass
from datetime import datetime

from reviewkit.domain.agreement import Corrected
from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale

NO_SCORE = {
    "failed": "failed",
    "off_scale": "off the scale",
    "not_applicable": "not applicable",
    "skipped": "skipped",
    "missing": "missing",
}
"""Why an item of a run has no score. None of them counts as a zero."""
NO_SCORE_BAR = "No score: "

FAULTS = {
    "retrieval": ("Retrieval fault", "The passages lacked what the answer needed. Work on the search."),
    "unfaithful": ("Generation fault: unfaithful", "The passages had it, and the answer departed from them."),
    "generation": ("Generation fault: other", "The passages had it, and the answer still got it wrong."),
    "unsorted": ("Not sorted", "The answer has no score for context coverage."),
}


@dataclass(frozen=True)
class Summary:
    """One system's scores on one metric."""

    mean: Figure
    pass_rate: Figure
    shares: dict[str, Figure]
    """By label, where the labels have no order and so no mean."""
    items: int
    no_score: dict[str, int]
    histogram: dict[str, int]
    """Unweighted items by bar: the levels or ranges of score, and then the reasons for having none."""


@dataclass(frozen=True)
class Calibrated:
    """The judge's headline kappa against the experts, on an open sample of this dataset or of another."""

    kappa: Figure
    dataset: str


@dataclass(frozen=True)
class MetricResult:
    name: str
    scale: Scale
    systems: dict[str, Summary]
    weighted: bool
    calibrated: Calibrated | None


@dataclass(frozen=True)
class TrendPoint:
    run: int
    judge: str
    created_at: datetime
    system: str
    figure: Figure


@dataclass(frozen=True)
class Difference:
    """Two sides on the questions that both have a score for. `change` is the second minus the first."""

    metric: str
    label: str | None
    """For unordered labels, the one whose share the figures give."""
    scale: Scale
    first: Figure
    second: Figure
    change: Figure


@dataclass(frozen=True)
class SideBySide:
    differences: list[Difference]
    warnings: list[str]


@dataclass(frozen=True)
class Faults:
    """One system's wrong answers, by the keys of FAULTS."""

    scored: int
    subjects: dict[str, list[int]]
    shares: dict[str, Figure]
    sources: dict[str, str]
    """The run that each metric's scores come from."""
    missing: list[str]
    """Sentences on what would sort them, or sort them better."""


@dataclass(frozen=True)
class CorrectedScores:
    overall: Corrected
    systems: dict[str, Corrected]
    judges_alone: dict[str, float]
    """Each judge's own mean, for contrast."""
    population: int
    """The items in scope. The estimate covers those of them that a judge saw."""
