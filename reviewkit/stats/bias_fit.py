"""Regressions that hold the experts' verdict equal, with errors that allow for weights and groups."""

import numpy as np
from scipy.special import expit, stdtrit

from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.figures import Figure
from reviewkit.stats.resampling import TOO_FEW, Design, Floats, Ints, distinct

SEPARATED = "The verdicts follow a rule with no exception, so the coefficient has no finite value."


def logistic(design: Design, item: Ints, outcome: Floats, of: Floats, controls: list[Floats]) -> Figure:
    """The coefficient of `of` in the log odds of the outcome, beside an intercept and the controls."""
    columns = [np.ones(len(item))]
    for control in controls:
        columns += [control] * _adds_to(columns, control)
    if not _adds_to(columns, of):
        return Figure.undefined("Length cannot be told apart from the experts' verdict.", distinct(item))
    x, weight = np.array([of, *columns]), design.weight[item] / design.weight[item].mean()
    beta = np.zeros(len(x))
    for _ in range(30):
        chance = expit(beta @ x)
        information = x * (weight * chance * (1 - chance)) @ x.T
        if np.linalg.cond(information) > 1e12:
            break
        step = np.linalg.solve(information, x @ (weight * (outcome - chance)))
        beta += step
        if np.abs(step).max() < 1e-8:
            influence = np.linalg.inv(information)[0] @ x * weight * (outcome - chance)
            return _with_interval(design, item, beta[0], influence, len(x))
    return Figure.undefined(SEPARATED, distinct(item))


def within_levels(
    design: Design, item: Ints, level: Ints, share: Floats, xy: tuple[Floats, Floats]
) -> Figure:
    """The slope of y on x among items that the experts put at the same level."""
    weight, level = design.weight[item] * share, np.unique(level, return_inverse=True)[1]
    x, y = (v - (np.bincount(level, weight * v) / np.bincount(level, weight))[level] for v in xy)
    spread = weight @ x**2
    if spread < 1e-12 * weight.sum():
        return Figure.undefined("Answers at the same expert level do not differ in this.", distinct(item))
    slope = float(weight @ (x * y) / spread)
    return _with_interval(design, item, slope, weight * x * (y - slope * x) / spread, level.max() + 2)


def _adds_to(columns: list[Floats], column: Floats) -> bool:
    x = np.array([*columns, column])
    return bool(np.linalg.matrix_rank(x @ x.T, rtol=1e-10) == len(x))


def _with_interval(design: Design, item: Ints, value: float, influence: Floats, fitted: int) -> Figure:
    """The cluster-robust interval, from each row's influence on the estimate."""
    groups, n, value = design.groups(item), distinct(item), float(value)
    if groups < max(MIN_GROUPS, fitted + 1):
        return Figure(value, n=n, reason=TOO_FEW)
    variance = np.square(np.bincount(design.group[item], influence)).sum()
    variance *= groups / (groups - 1) * (len(item) - 1) / (len(item) - fitted)
    # Where nothing varies, rounding alone must not put the interval to one side of 0.
    margin = max(float(-stdtrit(groups - 1, design.tail) * variance**0.5), 1e-9)
    return Figure(value, value - margin, value + margin, n)
