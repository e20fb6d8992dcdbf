"""Each reviewer beside their colleagues, on one criterion. Items count equally, however they were drawn."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.figures import Figure
from reviewkit.stats.panel import SCORED, Panel
from reviewkit.stats.resampling import TAIL, TOO_FEW, Floats, Ints, wilson

ALONE = "No colleague scored the same items."
NO_DIRECTION = "No level of this scale is kinder than another."


class Standing(NamedTuple):
    agreement: Figure
    """The chance that a colleague gave the same score, averaged over the reviewer's items."""
    leniency: Figure
    """Points of the scale above the colleagues' mean on the same items; positive is kinder."""


def standings(panel: Panel) -> dict[str, Standing]:
    """By name, for everyone in the panel."""
    scored = panel.reviews.where(panel.reviews.status == SCORED)
    rows = scored.where(np.bincount(scored.item)[scored.item] > 1)
    colleagues = np.bincount(rows.item)[rows.item] - 1
    _, vote, votes = np.unique(rows.item * panel.size + rows.level, return_inverse=True, return_counts=True)
    alike = (votes[vote] - 1) / colleagues
    above = rows.value - (np.bincount(rows.item, rows.value)[rows.item] - rows.value) / colleagues
    kinder = above if panel.scale.higher_is_better else -above
    order = np.argsort(rows.rater, kind="stable")
    ends = np.bincount(rows.rater, minlength=len(panel.names)).cumsum()
    found = {}
    for name, own in zip(panel.names, np.split(order, ends[:-1]), strict=False):
        group = np.unique(panel.group[rows.item[own]], return_inverse=True)[1]
        directed = panel.scale.ordered and not panel.pairs
        leniency = _mean(kinder[own], group) if directed else Figure.undefined(NO_DIRECTION)
        found[name] = Standing(share(alike[own], group.max(initial=-1) + 1, ALONE), leniency)
    return found


def share(hits: Floats, groups: int, if_empty: str) -> Figure:
    """The mean of values from 0 to 1. Its Wilson interval counts each group of items once, to be safe."""
    if not len(hits):
        return Figure.undefined(if_empty, 0)
    mean = float(hits.mean())
    if groups < MIN_GROUPS:
        return Figure(mean, n=len(hits), reason=TOO_FEW)
    return Figure(mean, *wilson(mean, groups), len(hits))


def _mean(values: Floats, group: Ints) -> Figure:
    """With Student's interval, from errors clustered by group."""
    if not len(values):
        return Figure.undefined(ALONE, 0)
    mean, n, groups = float(values.mean()), len(values), int(group.max()) + 1
    if groups < MIN_GROUPS:
        return Figure(mean, n=n, reason=TOO_FEW)
    if np.ptp(values) < 1e-12:
        return Figure(mean, n=n, reason="Every item gave the same result, so its spread is unknown.")
    error = np.sqrt(np.square(np.bincount(group, values - mean)).sum() * groups / (groups - 1)) / n
    margin = float(stdtrit(groups - 1, 1 - TAIL) * error)
    return Figure(mean, mean - margin, mean + margin, n)
