"""Whether one judge is really better than another, measured on the same items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import betainc

from reviewkit.domain.agreement import Comparison, KappaName
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale
from reviewkit.stats.crosstab import Crosstab, kappa, kappa_draws
from reviewkit.stats.humans import BETWEEN_LEVELS
from reviewkit.stats.panel import Panel, Scores
from reviewkit.stats.resampling import NO_ITEMS, distinct


def compare_judges(
    ratings: pd.DataFrame, scale: Scale, baseline: str, challengers: Sequence[str], *, seed: int = 0
) -> dict[str, Comparison]:
    panel = Panel.of(ratings, scale, seed=seed)
    for name in (baseline, *challengers):
        if panel.judge(name).between_levels:
            raise ReviewkitError(f"{name}: {BETWEEN_LEVELS}")
    results = {name: _compare(panel, panel.judges[baseline], panel.judges[name]) for name in challengers}
    adjusted = holm([result.p for result in results.values()])
    return {name: replace(results[name], p_holm=p) for name, p in zip(results, adjusted, strict=True)}


def headline_kappa(ratings: pd.DataFrame, scale: Scale, judge: str) -> Figure:
    """One judge against the experts, without the cost of every other figure."""
    human = ratings["kind"] == "human"
    own = ~human & (ratings["rater"] == judge) & ratings["subject"].isin(ratings.loc[human, "subject"])
    if not own.any():
        return Figure.undefined(NO_ITEMS, 0)
    panel = Panel.of(ratings[human | own], scale)
    scores = panel.judge(judge)
    table = panel.crosstab(scores.level, scores.scored)
    if scores.between_levels:
        return Figure.undefined(BETWEEN_LEVELS, distinct(table.item))
    return kappa(table, panel.headline)


def sign_test(one: float, other: float) -> float:
    """The exact two-sided chance of so uneven a split between equally likely outcomes (McNemar)."""
    fewer, more = sorted((one, other))
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values that allow for having tried several: each can be compared with 0.05."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return stepped.clip(max=1)[order.argsort()].tolist()


def kappa_gain(before: Crosstab, after: Crosstab, name: KappaName) -> Figure:
    """The change in kappa between two tables of the same items, resampled together."""
    if not len(before.item) or np.ptp(before.row) == 0:
        return Figure.undefined("This needs items on which the experts used more than one level.")
    return before.design.figure(kappa_draws(after, name) - kappa_draws(before, name), before.item, (-2, 2))


def _compare(panel: Panel, old: Scores, new: Scores) -> Comparison:
    design, both = panel.design, old.scored & new.scored
    before, after = panel.crosstab(old.level, both), panel.crosstab(new.level, both)
    was_right, is_right = (panel.has(table.item[table.row == table.column]) for table in (before, after))
    changed, exact_gain, p = np.flatnonzero(was_right != is_right), Figure.undefined(NO_ITEMS, 0), 1.0
    if len(before.item):
        gain = (after.row == after.column).astype(float) - (before.row == before.column)
        exact_gain = design.figure(design.mean(before.item, gain, before.share, step=1), before.item)
    if len(changed):
        # For independent items of equal weight these are the plain counts.
        share, evidence = design.evidence(changed, is_right[changed], np.ones(len(changed)))
        p = sign_test(share * evidence, (1 - share) * evidence)
    return Comparison(
        n=distinct(before.item),
        baseline=kappa(before, panel.headline),
        challenger=kappa(after, panel.headline),
        kappa_gain=kappa_gain(before, after, panel.headline),
        exact_gain=exact_gain,
        fixed=tuple(sorted(panel.subjects[is_right & ~was_right].tolist())),
        broken=tuple(sorted(panel.subjects[was_right & ~is_right].tolist())),
        p=p,
        p_holm=p,
    )
