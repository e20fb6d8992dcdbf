"""How well each judge agrees with the experts on one criterion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reviewkit.domain.agreement import LEFT_OUT, Agreement, Corrected, JudgeAgreement
from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale
from reviewkit.stats.corrected import correct
from reviewkit.stats.crosstab import POWERS, Crosstab, correlations, gwet, kappa
from reviewkit.stats.humans import BETWEEN_LEVELS, OWN_SCALE, UNORDERED, StandIn, human_agreement
from reviewkit.stats.panel import (
    FAILED,
    NOT_APPLICABLE,
    NOT_JUDGED,
    OFF_SCALE,
    SKIPPED,
    STATUSES,
    Panel,
    Scores,
)
from reviewkit.stats.resampling import NO_ITEMS, Design, distinct

EXPERTS_EPSILON = 0.2
_NEED_LEVELS = ("exact", "within_one", *POWERS, "gwet_ac1", "gwet_ac2", "let_through", "good_rejected")
_NEED_ORDER = ("within_one", "kappa_linear", "kappa_quadratic", "gwet_ac2")
_OF_SCORES = ("spearman", "kendall_tau_b", "leniency")


def agreement(
    ratings: pd.DataFrame,
    scale: Scale,
    *,
    random_sample: bool = False,
    seed: int = 0,
    epsilon: float = EXPERTS_EPSILON,
) -> Agreement:
    """Every figure for one criterion, from either table of domain/ratings.py.

    `random_sample` is the user's word that items without inclusion probabilities were drawn at random.
    `epsilon` is the judge's head start in the alternative annotator test: 0.2 for experts, 0.1 for crowds.
    """
    return agreement_in(Panel.of(ratings, scale, random_sample=random_sample, seed=seed), epsilon)


def agreement_in(panel: Panel, epsilon: float = EXPERTS_EPSILON) -> Agreement:
    stand_in = StandIn(panel)
    alone = {name: correct(panel, [name]) for name in panel.judges}
    return Agreement(
        scale=panel.scale,
        humans=human_agreement(panel),
        judges={name: _judge(stand_in, panel.judges[name], alone[name], epsilon) for name in alone},
        corrected=next(iter(alone.values())) if len(alone) == 1 else correct(panel, list(alone)),
        probability_sample=panel.probability_sample,
        weighted=panel.weighted,
        seed=panel.seed,
    )


def _judge(stand_in: StandIn, scores: Scores, corrected: Corrected, epsilon: float) -> JudgeAgreement:
    panel = stand_in.panel
    table = panel.crosstab(scores.level, scores.scored)
    return JudgeAgreement(
        n=distinct(table.item),
        groups=panel.design.groups(table.item),
        left_out=_left_out(panel, scores),
        confusion=None if scores.between_levels else tuple(map(tuple, table.counts(table.share).tolist())),
        headline=panel.headline,
        **_figures(panel, scores, table),
        failures=failures(panel.design, scores),
        applicability=_applicability(panel, scores),
        ceiling=stand_in.ceiling(scores),
        alt_test=stand_in.alt_test(scores, epsilon),
        corrected_mean=corrected.mean,
        corrected_pass_rate=corrected.pass_rate,
        ratings_saved=corrected.ratings_saved,
    )


def _figures(panel: Panel, scores: Scores, table: Crosstab) -> dict[str, Figure]:
    n = distinct(table.item)
    if not n:
        return dict.fromkeys((*_NEED_LEVELS, *_OF_SCORES), Figure.undefined(NO_ITEMS, 0))
    if scores.between_levels:
        figures = dict.fromkeys(_NEED_LEVELS, Figure.undefined(BETWEEN_LEVELS, n))
    else:
        figures = _of_levels(panel, table)
    if not panel.scale.ordered:
        return figures | dict.fromkeys((*_NEED_ORDER, *_OF_SCORES), Figure.undefined(UNORDERED, n))
    return figures | _of_scores(panel, scores, table)


def _of_levels(panel: Panel, table: Crosstab) -> dict[str, Figure]:
    gap = np.abs(table.row - table.column)
    figures: dict[str, Figure] = {name: kappa(table, name) for name in POWERS}
    return figures | {
        "exact": table.design.share(table.item, gap == 0, table.share),
        "within_one": table.design.share(table.item, gap <= 1, table.share),
        "gwet_ac1": gwet(table, "kappa"),
        "gwet_ac2": gwet(table, "kappa_quadratic"),
        "let_through": mistaken(panel, table, good=False),
        "good_rejected": mistaken(panel, table, good=True),
    }


def _of_scores(panel: Panel, scores: Scores, table: Crosstab) -> dict[str, Figure]:
    """Figures that take the judge's scores unrounded."""
    value, span = scores.value[table.item], np.ptp(panel.values)
    kinder = (value - panel.values[table.row]) * (1 if panel.scale.higher_is_better else -1)
    draws = table.design.mean(table.item, kinder, table.share, step=span / (panel.size - 1))
    leniency = table.design.figure(draws, table.item, (-span, span))
    if panel.pairs:
        leniency = Figure.undefined("A preference between two answers is neither kind nor harsh.")
    if scores.own_scale:
        leniency = Figure.undefined(OWN_SCALE)
    if scores.between_levels:
        ranks = np.unique(value, return_inverse=True)[1]
        table = replace(table, column=ranks, size=max(table.size, int(ranks.max()) + 1))
    return dict(zip(_OF_SCORES, (*correlations(table), leniency), strict=True))


def mistaken(panel: Panel, table: Crosstab, *, good: bool) -> Figure:
    """The share of bad answers that the judge passes, or of good ones that it fails."""
    passing = panel.passing
    if passing is None:
        return Figure.undefined("The criterion has no pass level.")
    among = table.share * (passing[table.row] == good)
    if not among.any():
        return Figure.undefined(f"The experts found no {'good' if good else 'bad'} answer.", 0)
    return table.design.share(table.item, passing[table.column] != good, among)


def failures(design: Design, scores: Scores) -> Figure:
    """The share of the judge's attempts, on rated items or not, that gave no usable answer."""
    tried = np.flatnonzero(~np.isin(scores.status, (SKIPPED, NOT_JUDGED)))
    return design.unweighted().share(tried, np.isin(scores.status[tried], (FAILED, OFF_SCALE)))


def _applicability(panel: Panel, scores: Scores) -> Figure:
    """How often judge and experts agree on whether the criterion applies."""
    item = np.flatnonzero(panel.rated & (scores.status <= NOT_APPLICABLE))
    human, judge = panel.has(panel.reference.item)[item], scores.scored[item]
    if human.all() and judge.all():
        return Figure.undefined("Nobody said that the criterion does not apply.", len(item))
    return panel.design.share(item, human == judge)


def _left_out(panel: Panel, scores: Scores) -> dict[str, int]:
    counted = np.bincount(scores.status[panel.rated | (scores.status != NOT_JUDGED)], minlength=len(STATUSES))
    counts = dict(zip(STATUSES, counted, strict=True))
    counts["human_not_applicable"] = (scores.scored & panel.rated & ~panel.has(panel.reference.item)).sum()
    counts["no_human_score"] = (scores.scored & ~panel.rated).sum()
    return {reason: int(counts[reason]) for reason in LEFT_OUT if counts[reason]}
