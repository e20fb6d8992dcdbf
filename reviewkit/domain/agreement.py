"""What the statistics say about the judges of one criterion. Field names are the public JSON keys."""

from dataclasses import dataclass, field
from typing import Literal

from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale

KappaName = Literal["kappa", "kappa_linear", "kappa_quadratic"]

MIN_GROUPS = 10
"""Independent items below which no interval is given."""
MIN_GROUPS_TO_PASS = 30
MIN_BAD_ANSWERS = 10

LEFT_OUT = {
    "failed": "the judge failed",
    "off_scale": "the judge answered off the scale",
    "not_applicable": "the judge said not applicable",
    "skipped": "the judge lacked an input or had the question as an example",
    "not_judged": "the judge gave no rating",
    "human_not_applicable": "the experts said not applicable",
    "no_human_score": "no expert gave a score",
}
"""Why items are missing from a comparison. Each item counts under the first reason that applies."""


@dataclass(frozen=True)
class Ceiling:
    """The headline kappa of the judge, and of one expert, against the other experts on the same items."""

    judge: Figure
    human: Figure
    gap: Figure


@dataclass(frozen=True)
class AltTest:
    """The alternative annotator test: the share of experts whom the judge could replace."""

    epsilon: float
    winning_rate: float | None = None
    advantage_probability: float | None = None
    p_values: dict[str, float] = field(default_factory=dict)
    reason: str | None = None


@dataclass(frozen=True)
class Corrected:
    """What the experts would have said of all `items` that the judges saw."""

    mean: Figure
    pass_rate: Figure
    judges: tuple[str, ...] = ()
    """The judges whose scores sharpened the mean."""
    items: int = 0
    ratings_saved: int | None = None
    """How many more items the experts would have had to rate for the same precision without a judge."""


@dataclass(frozen=True)
class JudgeAgreement:
    """One judge against the experts' consensus, on the `n` items that both scored."""

    n: int
    groups: int
    left_out: dict[str, int]
    confusion: tuple[tuple[float, ...], ...] | None
    """Unweighted items, experts in rows, in the scale's order. None for scores between levels."""
    headline: KappaName
    exact: Figure
    within_one: Figure
    kappa: Figure
    kappa_linear: Figure
    kappa_quadratic: Figure
    spearman: Figure
    kendall_tau_b: Figure
    gwet_ac1: Figure
    gwet_ac2: Figure
    leniency: Figure
    """In points of the scale; positive when the judge is kinder than the experts."""
    let_through: Figure
    good_rejected: Figure
    failures: Figure
    applicability: Figure
    ceiling: Ceiling
    alt_test: AltTest
    corrected_mean: Figure
    corrected_pass_rate: Figure
    ratings_saved: int | None

    @property
    def headline_kappa(self) -> Figure:
        figure: Figure = getattr(self, self.headline)
        return figure


@dataclass(frozen=True)
class HumanAgreement:
    """The reviewers among themselves. Adjudicators see mostly disputes, so they are not counted."""

    raters: int
    items: int
    disputed: int
    adjudicated: int
    left_out: dict[str, int]
    """Reviewers' ratings that hold no score, by reason."""
    alpha: Figure
    """Ordinal on ordered scales."""
    alpha_nominal: Figure
    alpha_interval: Figure
    gwet_ac1: Figure
    gwet_ac2: Figure


@dataclass(frozen=True)
class Agreement:
    scale: Scale
    humans: HumanAgreement
    judges: dict[str, JudgeAgreement]
    corrected: Corrected
    """The most precise estimate that the judges allow, alone or together."""
    probability_sample: bool
    weighted: bool
    seed: int


@dataclass(frozen=True)
class Comparison:
    """A challenger against the baseline judge, on the `n` items that both and the experts scored."""

    n: int
    baseline: Figure
    challenger: Figure
    kappa_gain: Figure
    exact_gain: Figure
    fixed: tuple[int | str, ...]
    """Subjects on which only the challenger agrees with the experts."""
    broken: tuple[int | str, ...]
    p: float
    p_holm: float
    """McNemar's p, allowing for the number of challengers."""


@dataclass(frozen=True)
class Remapping:
    """New levels for a judge's scores. `after` is measured on items that the map was not fitted to."""

    cutoffs: tuple[float, ...]
    """The judge's lowest score for each level but the first."""
    mapping: dict[float, float]
    before: Figure
    after: Figure
    gain: Figure
