"""Turning a judge's scores into the experts' levels, by cut-offs that are declared or fitted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reviewkit.domain.agreement import MIN_GROUPS, Remapping
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale
from reviewkit.stats.compare import kappa_gain
from reviewkit.stats.crosstab import kappa
from reviewkit.stats.humans import BETWEEN_LEVELS
from reviewkit.stats.panel import Panel
from reviewkit.stats.resampling import Floats, Ints

FOLDS = 5


def apply_cutoffs(ratings: pd.DataFrame, scale: Scale, judge: str, cutoffs: Sequence[float]) -> pd.DataFrame:
    """The ratings with one judge's scores as levels. A cut-off is the lowest score of the next level."""
    if len(cutoffs) != len(scale.levels) - 1 or not np.isfinite(cutoffs).all() or any(np.diff(cutoffs) < 0):
        raise ReviewkitError(
            f"The scale {scale} needs {len(scale.levels) - 1} cut-offs in rising order: "
            "the judge's lowest score for each level but the first."
        )
    value = ratings["value"].to_numpy(float)
    own = (ratings["kind"] == "judge") & (ratings["rater"] == judge) & ~np.isnan(value)
    return ratings.assign(value=np.where(own, np.array(scale.values)[_levels(value, cutoffs)], value))


def remapping(ratings: pd.DataFrame, scale: Scale, judge: str, *, seed: int = 0) -> Remapping:
    """Fit the rising map from a judge's scores to the experts' mean, and measure it on held-out groups."""
    panel = Panel.of(ratings, scale, seed=seed)
    scores = panel.judge(judge)
    table = panel.crosstab(scores.level, scores.scored)
    if not scale.ordered or panel.pairs:
        raise ReviewkitError("Only scores on an ordered scale can be remapped.")
    if panel.design.groups(table.item) < MIN_GROUPS:
        raise ReviewkitError(f"Remapping needs {MIN_GROUPS} independent items that both sides scored.")
    entries = np.stack([scores.value[table.item], panel.values[table.row], table.weight])
    group = np.unique(panel.group[table.item], return_inverse=True)[1]
    fold = np.random.default_rng(seed).permutation(group.max() + 1)[group] % FOLDS
    level = np.full(len(panel.subjects), -1)
    for held_out in (fold == one for one in range(FOLDS)):
        level[table.item[held_out]] = _levels(entries[0, held_out], _fit(entries[:, ~held_out], panel.values))
    remapped, cutoffs = panel.crosstab(level), _fit(entries, panel.values)
    before = gain = Figure.undefined(BETWEEN_LEVELS)
    if not scores.between_levels:
        before, gain = kappa(table, panel.headline), kappa_gain(table, remapped, panel.headline)
    mapping = dict(zip(scale.values, panel.values[_levels(panel.values, cutoffs)].tolist(), strict=True))
    return Remapping(tuple(cutoffs), mapping, before, kappa(remapped, panel.headline), gain)


def _levels(scores: Floats, cutoffs: Sequence[float]) -> Ints:
    return np.searchsorted(cutoffs, scores, side="right")


def _fit(entries: Floats, values: Floats) -> list[float]:
    """The scores at which the isotonic fit, interpolated, reaches halfway to each next level."""
    from scipy.optimize import isotonic_regression  # slow to import, and only needed here

    judge, human, weight = entries
    scores, at = np.unique(judge, return_inverse=True)
    totals = np.bincount(at, weight)
    means = isotonic_regression(np.bincount(at, weight * human) / totals, weights=totals).x.round(9)
    cutoffs = []
    for halfway in (values[1:] + values[:-1]) / 2:
        first = int(np.searchsorted(means, halfway))
        if 0 < first < len(means):
            cutoffs.append(
                float(np.interp(halfway, means[first - 1 : first + 1], scores[first - 1 : first + 1]))
            )
        else:  # every score reaches this level, or none does
            cutoffs.append(float(values[0] if first == 0 else values[-1] + 1))
    return cutoffs
