"""Means of a judge's scores, and paired differences between two sets of them.

A table of scores has a row for each subject of a run, indexed by its id, with `question`, `group`, `system`,
`stratum`, `weight`, `outcome` (`scored` or a key of NO_SCORE) and `value`.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from reviewkit.domain.figures import Figure
from reviewkit.domain.results import NO_SCORE, NO_SCORE_BAR, Difference, Summary
from reviewkit.domain.scale import Scale
from reviewkit.stats.humans import BETWEEN_LEVELS
from reviewkit.stats.resampling import Design, Floats, Ints

MAX_BARS = 12
NO_SCORES = "No item has a score."


def design_of(scores: pd.DataFrame) -> Design:
    group, stratum = (pd.factorize(scores[name])[0] for name in ("group", "stratum"))
    return Design(scores["weight"].to_numpy(float), group, stratum)


def summaries(scores: pd.DataFrame, scale: Scale) -> dict[str, Summary]:
    """By system."""
    design, values, bar = design_of(scores), scores["value"].to_numpy(float), bars(scores, scale)
    results = {}
    for system, own in sorted(scores.groupby("system").indices.items()):
        item = own[~np.isnan(values[own])]
        counts = {str(name): int(count) for name, count in bar[np.asarray(own)].value_counts().items()}
        labels = () if scale.ordered else scale.levels
        results[str(system)] = Summary(
            mean=_mean(design, item, values[item], scale),
            pass_rate=_pass_rate(design, item, values[item], scale),
            shares={level.label: design.share(item, values[item] == level.value) for level in labels},
            items=len(own),
            no_score={why: counts[_bar(why)] for why in NO_SCORE if counts.get(_bar(why))},
            histogram=counts,
        )
    return results


def bars(scores: pd.DataFrame, scale: Scale) -> "pd.Categorical[str]":
    """Each row's bar: its level, a tenth of the scale where levels will not do, or why it has no score."""
    values = scores["value"].to_numpy(float)
    if not scale.ordered or (len(scale.levels) <= MAX_BARS and _on_levels(values, scale)):
        names, place = [level.label for level in scale.levels], np.searchsorted(scale.values, values)
    else:
        edges = np.linspace(scale.values[0], scale.values[-1], 11).round(9)
        names = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
        place = np.searchsorted(edges[1:-1], values, side="right")
    for why in NO_SCORE:
        if (lacking := (scores["outcome"] == why).to_numpy()).any():
            place[lacking] = len(names)
            names.append(_bar(why))
    return pd.Categorical.from_codes(place, pd.Index(names))


def passed(scores: pd.DataFrame, scale: Scale) -> "pd.Series[bool]":
    """For the subjects that have a score, whether its nearest level passes."""
    values, levels = scores["value"].dropna(), np.array(scale.values)
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
    return pd.Series(np.array([bool(scale.passes(level)) for level in levels])[nearest], values.index)


def pair_up(first: pd.DataFrame, second: pd.DataFrame, *, same_draw: bool) -> pd.DataFrame:
    """The two sides' scores on the same questions: `first`, `second`, `subject_first` and `subject_second`.

    A pair is present only if both of its subjects were drawn, so weights multiply unless they are one.
    """
    rows = [np.flatnonzero(side["value"].notna()) for side in (first, second)]
    asked = [
        pd.Index(side["question"].array.take(own)) for side, own in zip((first, second), rows, strict=True)
    ]
    match = asked[1].get_indexer(asked[0])
    a, b = first.take(rows[0][match >= 0]), second.take(rows[1][match[match >= 0]])
    once = same_draw & (a.index == b.index)
    columns = {
        **{name: a[name].array for name in ("question", "group")},
        "stratum": "",
        "weight": a["weight"].to_numpy() * np.where(once, 1, b["weight"]),
        "first": a["value"].to_numpy(),
        "second": b["value"].to_numpy(),
        "subject_first": a.index,
        "subject_second": b.index,
    }
    return pd.DataFrame(columns)


def differences(pairs: pd.DataFrame, metric: str, scale: Scale) -> list[Difference]:
    """The change in the mean, or for unordered labels in the share of each."""
    if pairs.empty:
        undefined = Figure.undefined("No question has a score on both sides.", 0)
        return [Difference(metric, None, scale, undefined, undefined, undefined)]
    design, item = design_of(pairs), np.arange(len(pairs))
    first, second = (pairs[side].to_numpy(float) for side in ("first", "second"))

    def compare(a: Floats, b: Floats, on: Scale) -> tuple[Figure, Figure, Figure]:
        span = on.values[-1] - on.values[0]
        change = design.figure(design.mean(item, b - a, step=_step(on)), item, (-span, span))
        return _mean(design, item, a, on), _mean(design, item, b, on), change

    if scale.ordered:
        return [Difference(metric, None, scale, *compare(first, second, scale))]
    return [
        Difference(
            metric,
            x.label,
            scale,
            *compare(1.0 * (first == x.value), 1.0 * (second == x.value), Scale.of((0, 1))),
        )
        for x in scale.levels
    ]


def _mean(design: Design, item: Ints, values: Floats, scale: Scale) -> Figure:
    if not scale.ordered:
        return Figure.undefined("Labels have no mean.", len(item))
    if not len(item):
        return Figure.undefined(NO_SCORES, 0)
    lowest, highest = scale.values[0], scale.values[-1]
    if len(scale.levels) > 2 or not _on_levels(values, scale):
        return design.figure(design.mean(item, values, step=_step(scale)), item, (lowest, highest))
    share = design.share(item, values == highest)
    value, low, high = (
        None if each is None else lowest + (highest - lowest) * each
        for each in (share.value, share.low, share.high)
    )
    return Figure(value, low, high, share.n, share.reason)


def _pass_rate(design: Design, item: Ints, values: Floats, scale: Scale) -> Figure:
    if scale.pass_level is None:
        return Figure.undefined("The criterion has no pass level.")
    if not len(item):
        return Figure.undefined(NO_SCORES, 0)
    if not _on_levels(values, scale):
        return Figure.undefined(BETWEEN_LEVELS, len(item))
    return design.share(item, np.isin(values, [level for level in scale.values if scale.passes(level)]))


def _on_levels(values: Floats, scale: Scale) -> bool:
    return bool((np.isin(values, scale.values) | np.isnan(values)).all())


def _step(scale: Scale) -> float:
    return (scale.values[-1] - scale.values[0]) / (len(scale.levels) - 1)


def _bar(why: str) -> str:
    return NO_SCORE_BAR + NO_SCORE[why]
