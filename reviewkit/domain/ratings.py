"""What a rating says, and the two tables in which ratings travel between files, workspace and statistics.

Both tables are DataFrames with a row for each rater's current word on a subject. Text columns hold ""
where there is nothing to say.

| Column                | Holds                                                                       |
|-----------------------|-----------------------------------------------------------------------------|
| subject               | Any key, text or number, that is equal exactly for the same thing rated     |
| item_id, metric       | The user's id of the question; the criterion's name                         |
| rater, kind           | A name; `human` or `judge`                                                  |
| adjudicator           | True on a person's ruling on a dispute                                      |
| outcome, value        | An `Outcome`; the score, NaN unless scored. A judge's may lie between levels |
| reason, note          | A short code for a missing score, such as `off_scale`; the rater's own words |
| group, stratum        | Subjects that are resampled together ("": alone); the sampling stratum      |
| inclusion_probability | The chance that the subject was drawn for people to rate; NaN if unknown    |

Ratings of single answers add `system`. Verdicts on pairs add `system_a`, `system_b` and `order`: a judge
has a row for each order that it saw, and `value` is positive for A whichever answer came first.
"""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["scored", "not_applicable", "skipped", "failed"]
OUTCOMES: tuple[Outcome, ...] = ("scored", "not_applicable", "skipped", "failed")
Order = Literal["AB", "BA"]

_SHARED = (
    *("subject", "item_id", "metric", "rater", "kind", "adjudicator", "outcome", "value", "reason", "note"),
    *("group", "stratum", "inclusion_probability"),
)
RATING_COLUMNS = (*_SHARED, "system")
VERDICT_COLUMNS = (*_SHARED, "system_a", "system_b", "order")

ORDER_INCONSISTENT = "order_inconsistent"
ONE_ORDER = "one_order"
WORKED_EXAMPLE = "worked_example"


@dataclass(frozen=True, slots=True)
class Rating:
    """One rater's word on one criterion. It has a value exactly when it is scored."""

    outcome: Outcome
    value: float | None = None
    reason: str = ""
    note: str = ""


def combine_orders(ab: Rating, ba: Rating) -> Rating:
    """A win counts only where both orders name the same winner, and then at the weaker strength."""
    for outcome in ("failed", "skipped", "not_applicable"):
        for verdict in (ab, ba):
            if verdict.outcome == outcome:
                return verdict
    assert ab.value is not None and ba.value is not None
    if ab.value * ba.value > 0 or ab.value == ba.value:
        return min(ab, ba, key=lambda verdict: abs(verdict.value or 0))
    return Rating("scored", 0, ORDER_INCONSISTENT)


def turned(value: float | None, shown: str) -> float | None:
    """Between "positive for A" and "positive for the answer shown first", in either direction."""
    return -value if value and shown == "BA" else value
