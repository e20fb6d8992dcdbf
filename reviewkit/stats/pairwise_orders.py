"""A judge's verdicts in the two orders: which pairs count, and whether the order sways it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reviewkit.domain.figures import Figure
from reviewkit.stats.compare import sign_test
from reviewkit.stats.panel import NOT_JUDGED, Panel, Scores
from reviewkit.stats.resampling import Design, Flags, Floats, Ints

UNCHECKED = "No pair has a verdict in both orders."


def orders(scores: Scores) -> tuple[Floats, Floats]:
    assert scores.orders is not None
    return scores.orders


def in_both_orders(scores: Scores) -> Flags:
    return scores.scored & ~np.isnan(np.add(*orders(scores)))


def usable(scores: Scores) -> Scores:
    """Where a judge saw both orders, a lone verdict would bring back the bias that the second one removes."""
    if scores.orders is None or not (both := in_both_orders(scores)).any():
        return scores
    lone = scores.scored & ~both
    return replace(
        scores,
        status=np.where(lone, NOT_JUDGED, scores.status),
        level=np.where(lone, -1, scores.level),
        value=np.where(lone, np.nan, scores.value),
    )


def decisive(scores: Scores) -> tuple[Ints, Floats, Floats]:
    """Each single verdict that names a winner: its pair, the winner and the answer shown first (A is +1)."""
    winner = np.sign(np.nan_to_num(orders(scores))) * scores.scored
    order, item = np.nonzero(winner)
    return item.astype(np.int64), winner[order, item], np.where(order, -1.0, 1.0)


class Coverage:
    """The weights for figures about everything that a judge saw, whether or not the experts rated it."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel

    def design(self, scores: Scores) -> Design:
        """A judge that saw only the sample shares its tilt. One that saw more stands for itself."""
        chances = self.panel.probability[scores.scored]
        return self._sample if len(chances) and chances.min() > 0 and np.ptp(chances) > 0 else self._all

    @cached_property
    def _all(self) -> Design:
        return replace(Design.simple(len(self.panel.group), self.panel.seed), group=self.panel.group)

    @cached_property
    def _sample(self) -> Design:
        return replace(self.panel.design, weight=np.nan_to_num(1 / self.panel.probability))


def position(design: Design, scores: Scores) -> dict[str, Any]:
    """The position fields of a JudgePairwise. The test counts pairs, as a pair's two verdicts are linked."""
    both = np.flatnonzero(in_both_orders(scores))
    ab, ba = (np.sign(values[both]) for values in orders(scores))
    table = np.bincount(((1 - ab) * 3 + 1 - ba).astype(int), minlength=9).reshape(3, 3)
    first, second = int(table[0, 2]), int(table[2, 0])
    counts = {
        "position_checked": bool(len(both)),
        "both_orders": len(both),
        "first_both": first,
        "second_both": second,
        "position_p": sign_test(first, second) if len(both) else None,
        "orders": tuple(map(tuple, table.tolist())),
    }
    if not len(both):
        names = ("position_effect", "consistency", "first_slot_rate")
        return counts | dict.fromkeys(names, Figure.undefined(UNCHECKED, 0))
    item, winner, slot = decisive(scores)
    return counts | {
        "position_effect": design.figure(design.mean(both, ab * (ab == -ba), step=1), both),
        "consistency": design.share(both, ab == ba),
        "first_slot_rate": design.share(item, winner == slot)
        if len(item)
        else Figure.undefined("Every verdict is a tie.", 0),
    }
