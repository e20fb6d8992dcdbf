"""What the verdicts on pairs say about the systems and the judges. Field names are the public JSON keys."""

from dataclasses import dataclass

from reviewkit.domain.agreement import LEFT_OUT as LEFT_OUT_OF_AGREEMENT
from reviewkit.domain.agreement import AltTest, Ceiling, HumanAgreement
from reviewkit.domain.bias import Bias
from reviewkit.domain.figures import Figure
from reviewkit.domain.ratings import ONE_ORDER

LEFT_OUT = {**LEFT_OUT_OF_AGREEMENT, ONE_ORDER: "the other order is missing"}
SIDES = (1, 0, -1)
"""A wins, a tie, B wins."""
UNBEATEN = "It never lost or tied against the systems below it, so its lead has no finite estimate."


@dataclass(frozen=True)
class WinRate:
    """One system against one other. The counts are plain; the rates are weighted and count a tie as half."""

    system: str
    opponent: str
    wins: int
    ties: int
    losses: int
    rate: Figure
    shown_first: Figure | None = None
    """What a judge would have claimed had it only ever seen `system` first."""
    shown_second: Figure | None = None


@dataclass(frozen=True)
class Preferences:
    """Which systems one judge, or the experts, prefer."""

    win_rates: tuple[WinRate, ...]
    ranking: dict[str, Figure]
    """With three or more systems, best first: the Bradley-Terry chance of beating an average one."""


@dataclass(frozen=True)
class JudgePairwise:
    """A judge that saw both orders is measured only on the pairs with a verdict in each."""

    n: int
    left_out: dict[str, int]
    position_checked: bool
    both_orders: int
    first_both: int
    second_both: int
    position_p: float | None
    position_effect: Figure
    consistency: Figure
    first_slot_rate: Figure
    orders: tuple[tuple[int, ...], ...]
    """Pairs by winner with A shown first (rows) and with B shown first (columns), both as in SIDES."""
    preferences: Preferences
    accuracy: Figure
    """The combined verdict names the winner that the experts do, or both call a tie."""
    accuracy_without_ties: Figure
    accuracy_per_vote: Figure
    accuracy_per_vote_without_ties: Figure
    accuracy_a_first: Figure
    accuracy_b_first: Figure
    kappa: Figure
    kappa_quadratic: Figure
    """Of the strength of preference too, on a five-point scale."""
    ceiling: Ceiling
    alt_test: AltTest
    length_excess: Figure
    length_coefficient: Figure
    bias: Bias


@dataclass(frozen=True)
class Pairwise:
    pairs: int
    systems: tuple[str, ...]
    without_systems: int
    """Pairs that do not name two different systems. They count in everything but win rates."""
    weighted: bool
    humans: HumanAgreement
    experts: Preferences
    judges: dict[str, JudgePairwise]
