"""What sways a judge besides the quality of the answers. Field names are the public JSON keys."""

from dataclasses import dataclass
from typing import Literal

from reviewkit.domain.figures import Figure

Topic = Literal["position", "length", "padding", "self_preference", "noise"]
Status = Literal["found", "warning", "not_found", "unchecked"]


@dataclass(frozen=True)
class Lean:
    """How often one kind of answer, such as the longer, wins the pairs that have one of each kind."""

    judge: Figure
    experts: Figure
    excess: Figure
    """The judge's share less the experts'. Random errors alone move it, towards an even split."""
    pull: Figure
    """How much more often the judge overrules the experts for that kind than against it.

    Random errors and position bias leave this at 0.
    """


@dataclass(frozen=True)
class Length:
    coefficient: Figure
    """With the experts' verdict held equal: log odds for a pair, or points, per unit of log length."""
    lean: Lean | None = None
    """For pairs."""


@dataclass(frozen=True)
class SelfPreference:
    family: str | None
    """The judge's."""
    systems: tuple[str, ...]
    """Those with answers from the same family."""
    unknown_models: int
    """Answers of no known family."""
    effect: Figure
    """Points by which it is kinder to its own at the same expert level, or for pairs the excess."""
    lean: Lean | None = None


@dataclass(frozen=True)
class Padding:
    """What empty words did to the verdicts. Positive is in favour of the padded answer."""

    shift: Figure
    raised: int
    lowered: int
    left_out: int
    """Items that lack a score with or without the padding."""


@dataclass(frozen=True)
class Noise:
    runs: int
    alpha: Figure
    flips: Figure
    """The share of items on which the runs differ in `what`."""
    what: str


@dataclass(frozen=True)
class Bias:
    """`padding` and `noise` are None until their runs have been made."""

    length: Length
    self_preference: SelfPreference
    padding: Padding | None = None
    noise: Noise | None = None


@dataclass(frozen=True)
class Finding:
    """Plain text. `not_found` means no sign in this sample; the sentence says how much could be hidden."""

    topic: Topic
    status: Status
    sentence: str
    remedy: str = ""
