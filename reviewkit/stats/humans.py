"""How well the experts agree with each other, and how a judge does in the place of one of them."""

import numpy as np
from scipy.special import stdtr

from reviewkit.domain.agreement import AltTest, Ceiling, HumanAgreement
from reviewkit.domain.figures import Figure
from reviewkit.stats.crosstab import ONE_LEVEL, Crosstab, alpha, distances, gwet, ordinal_alpha
from reviewkit.stats.panel import SCORED, STATUSES, Panel, Scores
from reviewkit.stats.resampling import Floats, Ints, distinct

UNORDERED = "The labels have no order."
OWN_SCALE = "The judge has a scale of its own. Set cut-offs to turn its scores into levels."
BETWEEN_LEVELS = "The judge's scores lie between the levels. Declare cut-offs to turn them into levels."
ONE_EXPERT = "This needs items that two or more experts rated."
ALT_TEST_ITEMS = 30


def human_agreement(panel: Panel) -> HumanAgreement:
    reviews = panel.reviews
    counts = np.bincount(reviews.status).tolist()
    figures = _reliability(panel)
    if not panel.scale.ordered:
        figures |= dict.fromkeys(("alpha_interval", "gwet_ac2"), Figure.undefined(UNORDERED))
    return HumanAgreement(
        raters=distinct(reviews.rater[reviews.status == SCORED]),
        items=distinct(panel.reference.item),
        disputed=int(panel.disputed.sum()),
        adjudicated=int((panel.disputed & panel.adjudicated).sum()),
        left_out={STATUSES[status]: n for status, n in enumerate(counts) if n and status != SCORED},
        **figures,
    )


def _reliability(panel: Panel) -> dict[str, Figure]:
    names = ("alpha", "alpha_nominal", "alpha_interval", "gwet_ac1", "gwet_ac2")
    votes, others, design = panel.votes, panel.others, panel.design
    own, raters = others.item, votes.per_item(votes.amount)
    if not len(own):
        return dict.fromkeys(names, Figure.undefined(ONE_EXPERT, 0))
    item, level = votes.item[own], votes.level[own]
    if np.ptp(level) == 0:
        return dict.fromkeys(names, Figure.undefined(ONE_LEVEL, distinct(item)))
    # Alpha gives each rating the same weight; Gwet's AC gives each item the same.
    couples = votes.amount[own] * others.amount / (raters[own] - 1)
    by_rating = Crosstab(design, item, level, others.level, couples, panel.size)
    by_item = Crosstab(design, item, level, others.level, couples / raters[own], panel.size)
    usage = design.totals(votes.item, votes.amount / raters, votes.level, panel.size)
    usage /= usage.sum(axis=1, keepdims=True)
    nominal = by_rating.figure(alpha(by_rating, distances(panel.size, "kappa")))
    figures = (
        nominal if panel.headline == "kappa" else by_rating.figure(ordinal_alpha(by_rating)),
        nominal,
        by_rating.figure(alpha(by_rating, np.subtract.outer(panel.values, panel.values) ** 2)),
        gwet(by_item, "kappa", usage),
        gwet(by_item, "kappa_quadratic", usage),
    )
    return dict(zip(names, figures, strict=True))


class StandIn:
    """Every rating that has a colleague's beside it, for asking how a judge would have done instead.

    A consensus is steadier than any one person, so a judge's kappa against it cannot be compared with the
    experts' agreement. Here judge and expert face the same reference: the other experts.
    """

    def __init__(self, panel: Panel) -> None:
        self.panel, votes = panel, panel.votes
        scored = panel.reviews.where(panel.reviews.status == SCORED)
        self.raters = np.bincount(scored.item, minlength=len(panel.subjects))
        self.rows = scored.where(self.raters[scored.item] > 1)
        self.keys = votes.item * panel.size + votes.level
        vote = np.searchsorted(self.keys, self.rows.item * panel.size + self.rows.level)
        references = panel.settle(panel.others)
        self.row, entry = references.of_items(vote)
        self.reference = references.where(entry)

    def ceiling(self, scores: Scores) -> Ceiling:
        """Kappa for each expert in turn, averaged by their number of items."""
        if scores.between_levels:
            return Ceiling(*[Figure.undefined(BETWEEN_LEVELS)] * 3)
        keep = np.flatnonzero(scores.scored[self.rows.item[self.row]])
        rows, reference, design = (
            self.rows.where(self.row[keep]),
            self.reference.where(keep),
            self.panel.design,
        )
        if not len(keep):
            return Ceiling(*[Figure.undefined(ONE_EXPERT, 0)] * 3)
        weight = reference.amount * design.weight[rows.item]
        cost = distances(self.panel.size, self.panel.headline)
        parts = [
            _kappa_parts(rows.rater, (reference.level, level), weight, cost)
            for level in (scores.level[rows.item], rows.level)
        ]
        defined = np.isfinite(parts[0] + parts[1])
        if not defined.any():
            return Ceiling(*[Figure.undefined(ONE_LEVEL, distinct(rows.item))] * 3)
        item, share = rows.item[defined], reference.amount[defined]
        judge, human = (design.mean(item, part[defined], share) for part in parts)
        gap = design.figure(judge - human, item, (-2, 2))
        return Ceiling(design.figure(judge, item), design.figure(human, item), gap)

    def alt_test(self, scores: Scores, epsilon: float) -> AltTest:
        """Calderon, Reichart and Dror (2025). `epsilon` is the head start that the cheaper judge gets."""
        if scores.own_scale:
            return AltTest(epsilon, reason=OWN_SCALE)
        keep = scores.scored[self.rows.item]
        rater, lead = self.rows.rater[keep], self._expert_lead(scores)[keep]
        n = np.bincount(rater)
        tested = np.flatnonzero(n >= ALT_TEST_ITEMS)
        if not len(tested):
            reason = f"This needs an expert with {ALT_TEST_ITEMS} items that another expert also rated."
            return AltTest(epsilon, reason=reason)
        n = n[tested]
        mean, square, held = (np.bincount(rater, x)[tested] / n for x in (lead, lead**2, lead <= 0))
        error = np.sqrt((square - mean**2) / (n - 1))
        t = np.divide(mean - epsilon, error, out=np.where(mean < epsilon, -np.inf, np.inf), where=error > 0)
        p = stdtr(n - 1, t)
        # Benjamini-Yekutieli keeps false wins to 5% however the experts' tests depend on each other.
        rank = np.arange(1, len(p) + 1)
        wins = rank[np.sort(p) <= rank * 0.05 / (len(p) * (1 / rank).sum())].max(initial=0)
        p_values = {self.panel.names[expert]: float(value) for expert, value in zip(tested, p, strict=True)}
        return AltTest(epsilon, float(wins / len(p)), float(held.mean()), p_values)

    def _expert_lead(self, scores: Scores) -> Floats:
        """1 where the expert is closer to their colleagues than the judge is, -1 where further, else 0."""
        rows, panel = self.rows, self.panel
        if panel.headline == "kappa_quadratic" or scores.between_levels:
            # Least squared distance to the colleagues is least distance to their mean.
            mean = (np.bincount(rows.item, rows.value)[rows.item] - rows.value) / (self.raters[rows.item] - 1)
            return np.sign((np.abs(scores.value[rows.item] - mean) - np.abs(rows.value - mean)).round(9))

        def colleagues_at(level: Ints) -> Floats:
            key = rows.item * panel.size + level
            at = np.searchsorted(self.keys, key).clip(max=len(self.keys) - 1)
            return panel.votes.amount[at] * (self.keys[at] == key) - (level == rows.level)

        return np.sign(colleagues_at(rows.level) - colleagues_at(scores.level[rows.item]))


def _kappa_parts(rater: Ints, levels: tuple[Ints, Ints], weight: Floats, cost: Floats) -> Floats:
    """Each entry's part in its rater's kappa, or NaN where that is undefined.

    The parts are kappa's linear approximation: their mean is kappa and varies as kappa does. That makes the
    average over any number of raters one plain mean, with one cheap interval.
    """
    size, (a, b) = len(cost), levels
    total = np.bincount(rater, weight)
    share = weight / total[rater]
    rows, columns = (
        np.bincount(rater * size + x, share, len(total) * size).reshape(-1, size) for x in levels
    )
    costs, row_costs, column_costs = cost[a, b], columns @ cost, rows @ cost
    chance = (rows * row_costs).sum(axis=1)
    chance = np.where(chance > 0, chance, np.nan)[rater]
    ratio = np.bincount(rater, share * costs)[rater] / chance
    return 1 - (costs - ratio * (row_costs[rater, a] + column_costs[rater, b] - 2 * chance)) / chance
