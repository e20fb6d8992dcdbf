"""What the experts would have said of every item, from a random few that they rated and the judges' scores.

This is PPI++ (Angelopoulos, Duchi and Zrnic 2023) with sampling weights. Start from the experts' mean on
the sample; the judge shows how far the sample is from the whole; move by as much as the judge has earned.
A useless judge earns no move, so the estimate stays right whatever the judge does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reviewkit.domain.agreement import MIN_GROUPS, Corrected
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale
from reviewkit.stats.panel import NOT_JUDGED, Panel, Scores
from reviewkit.stats.resampling import TAIL, Flags, Floats, pool_small_strata, wilson, z_score

NOT_RANDOM = "The rated items are not known to be a random sample, so they cannot speak for the rest."
CONTRADICTED = (
    "The judge scores the rated items very differently from the rest, so they are not a random sample."
)
RATINGS_PER_JUDGE = 15
EVEN_REACH = 0.9
"""The share of all items that a judge must have seen, relative to its share of the rated ones."""


def corrected_mean(
    ratings: pd.DataFrame, scale: Scale, *, judges: Sequence[str] | None = None, random_sample: bool = False
) -> Corrected:
    """Uses the one judge, or all of them together, that gives the narrowest interval."""
    panel = Panel.of(ratings, scale, random_sample=random_sample)
    return correct(panel, list(panel.judges if judges is None else judges))


def correct(panel: Panel, judges: Sequence[str]) -> Corrected:
    seen = _seen(panel, judges)
    if reason := _obstacle(panel, judges, seen):
        return Corrected(Figure.undefined(reason), Figure.undefined(reason))
    sample = _Sample(panel, seen)
    mean = sample.best(panel.values, judges)
    figure = mean.figure(panel.values[0], panel.values[-1], binary=panel.size == 2)
    pass_rate = Figure.undefined("The criterion has no pass level.")
    if panel.passing is not None:
        pass_rate = sample.best(panel.passing.astype(float), judges).figure(0, 1, binary=True)
    alone = sample.estimate(panel.values, ()).variance
    saved = max(0, round(mean.n * (alone / mean.variance - 1))) if mean.variance and alone else None
    return Corrected(figure, pass_rate, mean.judges, int(seen.sum()), saved)


def system_difference(
    ratings: pd.DataFrame, scale: Scale, systems: tuple[str, str], *, random_sample: bool = False
) -> Figure:
    """The corrected mean of the first system minus that of the second. Answers to one question are paired."""
    group, question = (pd.factorize(ratings[name])[0] for name in ("group", "item_id"))
    group = np.where(ratings["group"] == "", -1 - question, group)
    panel = Panel.of(ratings.assign(group=group), scale, random_sample=random_sample)
    judges, estimates = list(panel.judges), []
    for system in systems:
        own = panel.subjects.isin(ratings.loc[ratings["system"] == system, "subject"])
        seen = _seen(panel, judges) & own
        if reason := _obstacle(panel, judges, seen, whole=True):
            return Figure.undefined(f"{system}: {reason}")
        estimates.append(_Sample(panel, seen).best(panel.values, judges))
    a, b = estimates
    difference = _Estimate(a.value - b.value, a.errors - b.errors, a.n + b.n, min(a.freedom, b.freedom), ())
    span = np.ptp(panel.values)
    return difference.figure(-span, span)


def ratings_needed(pilot: Figure, margin: float, items: int) -> int | None:
    """Rated items, in all, for an interval of plus or minus `margin`; at most all `items`."""
    if not margin > 0:
        raise ReviewkitError("The wanted precision must be more than 0.")
    if pilot.low is None or pilot.high is None or not pilot.n:
        return None
    ratio = min((pilot.high - pilot.low) / 2 / margin, items)
    return min(items, max(MIN_GROUPS, ceil(pilot.n * ratio**2)))


def sampling_fault(panel: Panel, scores: Scores) -> str | None:
    """Why the rated items cannot stand for all that this judge saw, if they cannot."""
    if not panel.probability_sample:
        return NOT_RANDOM
    seen = scores.status != NOT_JUDGED
    if not (seen & panel.rated).any() or panel.rated[seen].all() or _saw_only_part(panel, seen):
        return None
    return CONTRADICTED if _Sample(panel, seen).contradicts(scores) else None


def _seen(panel: Panel, judges: Sequence[str]) -> Flags:
    seen = np.zeros(len(panel.subjects), bool)
    for name in judges:
        seen |= panel.judge(name).status != NOT_JUDGED
    return seen


def _saw_only_part(panel: Panel, seen: Flags) -> bool:
    """Whether unequal weights stand for many more items than were judged, as when only the sample was."""
    weight = panel.design.weight[seen]
    return panel.weighted and seen.sum() < weight.sum() - 3 * np.sqrt(weight @ (weight - 1).clip(0))


def _obstacle(panel: Panel, judges: Sequence[str], seen: Flags, *, whole: bool = False) -> str | None:
    """`whole` allows for items that are all rated already."""
    if not panel.scale.ordered:
        return "Labels have no mean."
    if not whole and panel.rated[seen].all():
        return "No item has only a judge's score, so there is nothing to estimate."
    for name in judges:
        if fault := sampling_fault(panel, panel.judges[name]):
            return fault
    if panel.design.groups(panel.reference.item[seen[panel.reference.item]]) < MIN_GROUPS:
        return f"This needs at least {MIN_GROUPS} independent items that both the experts and a judge scored."
    if _saw_only_part(panel, seen):
        return "The judge has scored only part of the items that the sample was drawn from. Run it on all."
    return None


@dataclass(frozen=True)
class _Estimate:
    value: float
    errors: Floats
    """Each group's part in the error. Their squares add up to the variance."""
    n: int
    freedom: float
    judges: tuple[str, ...]
    outcome_variance: float = 0

    @property
    def variance(self) -> float:
        return float(self.errors @ self.errors) if np.abs(self.errors).max() > 1e-12 else 0

    def figure(self, lowest: float, highest: float, *, binary: bool = False) -> Figure:
        value, t = float(np.clip(self.value, lowest, highest)), -float(stdtrit(self.freedom, TAIL))
        if binary:
            span = highest - lowest
            evidence = self.outcome_variance / self.variance if self.variance else self.freedom + 1
            low, high = (lowest + span * end for end in wilson((value - lowest) / span, evidence, t))
        elif self.variance:
            low, high = value - t * self.variance**0.5, value + t * self.variance**0.5
        else:
            return Figure(
                value, n=self.n, reason="The experts' ratings do not vary, so the spread is unknown."
            )
        return Figure(value, float(max(low, lowest)), float(min(high, highest)), self.n)


class _Sample:
    """The items that judges saw, with weights that add up to 1 over the rated ones and are 0 elsewhere."""

    def __init__(self, panel: Panel, seen: Flags) -> None:
        self.panel, self.seen = panel, np.flatnonzero(seen)
        self.weight = panel.design.weight[seen] / panel.design.weight[seen].sum()
        self.rated, self.group = np.flatnonzero(self.weight), panel.group[seen]

    def contradicts(self, scores: Scores) -> bool:
        """Whether the judge's mean on the sample is further from its overall mean than chance allows."""
        score = self._centred(scores.value)
        lean = self.weight - 1 / len(score)
        errors = np.bincount(self.group, lean * (score - self.weight @ score))
        # A sample that happens to be all alike has no spread of its own to judge by.
        variance = max(errors @ errors, score.var() * (lean @ lean), 1e-18)
        return bool(abs(lean @ score) > z_score(0.0005) * np.sqrt(variance))

    def best(self, worth: Floats, judges: Sequence[str]) -> _Estimate:
        judges = [name for name in judges if self._reaches_the_rest(self.panel.judges[name])]
        choices: list[tuple[str, ...]] = [(name,) for name in judges] or [()]
        if 1 < len(judges) <= self.panel.design.groups(self.seen[self.rated]) / RATINGS_PER_JUDGE:
            choices.append(tuple(judges))
        return min((self.estimate(worth, chosen) for chosen in choices), key=lambda one: one.variance)

    def estimate(self, worth: Floats, judges: tuple[str, ...]) -> _Estimate:
        """The mean `worth` of the level that the experts would choose."""
        panel, rated, weight = self.panel, self.rated, self.weight[self.rated]
        reference, items = panel.reference, self.seen[rated]
        applies = panel.has(reference.item)[items]
        said = np.bincount(reference.item, reference.amount * worth[reference.level], len(panel.subjects))[
            items
        ]
        mean = weight @ said / (weight @ applies)
        # Items that are not applicable stay in the sample, since the judge's unrated ones include their like.
        outcome = applies * (said - mean) / (weight @ applies)
        predicted = self._prediction(outcome, [self._predictor(name, worth) for name in judges])
        lean = weight @ predicted[rated]

        strata = pool_small_strata(panel.stratum[items])
        residual = outcome - (predicted[rated] - lean)
        residual -= (np.bincount(strata, weight * residual) / np.bincount(strata, weight))[strata]
        groups = np.bincount(self.group[rated], weight)
        evidence, fitted = 1 / float(groups @ groups), len(judges) + strata.max() + 1
        # Residuals are smaller on the items that the fit has seen, and the fit has an error of its own.
        count = np.count_nonzero(groups)
        errors = predicted / len(predicted)
        errors[rated] += weight * residual * np.sqrt((count + len(judges)) / max(count - fitted, 1))
        by_group = np.bincount(self.group, errors, panel.group.max() + 1).astype(float)
        spread = float(weight @ outcome**2 * (weight @ applies))
        return _Estimate(mean - lean, by_group, int(applies.sum()), max(evidence - 1, 1), judges, spread)

    def _reaches_the_rest(self, scores: Scores) -> bool:
        """A judge that saw mostly the rated items predicts them well, yet says nothing of the others."""
        saw = scores.status[self.seen] != NOT_JUDGED
        return bool(saw.mean() >= EVEN_REACH * (self.weight @ saw))

    def _predictor(self, judge: str, worth: Floats) -> Floats:
        scores = self.panel.judges[judge]
        return self._centred(np.interp(scores.value, self.panel.values, worth))

    def _centred(self, values: Floats) -> Floats:
        """Distances from the mean. A missing score tells nothing, so it sits at the mean, rated or not."""
        values = values[self.seen]
        known = ~np.isnan(values)
        if not known.any() or np.ptp(values[known]) == 0:
            return np.zeros(len(values))
        return np.where(known, values - values[known].mean(), 0)

    def _prediction(self, outcome: Floats, predictors: list[Floats]) -> Floats:
        """How far above the overall mean the judges put each item, in the experts' terms."""
        total, weight = len(self.seen), self.weight[self.rated]
        if not predictors or total == len(self.rated):
            return np.zeros(total)
        scores = np.array(predictors)
        sampled = scores[:, self.rated] - (scores[:, self.rated] @ weight)[:, None]
        covariance = (sampled * weight) @ outcome
        if len(scores) > 1:
            return np.linalg.lstsq((sampled * weight) @ sampled.T, covariance, rcond=1e-9)[0] @ scores
        variance = scores[0] @ scores[0] / (total - 1)
        slope = np.clip(covariance[0] / variance, 0, total / (total - len(self.rated))) if variance else 0
        return slope * scores[0]
