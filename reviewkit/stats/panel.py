"""One criterion's table of ratings as arrays: what each judge said of each item, and what the experts did."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from reviewkit.domain.agreement import KappaName
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.ratings import OUTCOMES, Rating, combine_orders
from reviewkit.domain.scale import Scale
from reviewkit.stats.crosstab import Crosstab
from reviewkit.stats.resampling import Design, Flags, Floats, Ints
from reviewkit.stats.votes import Votes

STATUSES = (*OUTCOMES, "off_scale", "not_judged")
SCORED, NOT_APPLICABLE, SKIPPED, FAILED, OFF_SCALE, NOT_JUDGED = range(len(STATUSES))


class Rows(NamedTuple):
    """Ratings as numbers. `level` is a position on the scale, or -1; `value` is NaN unless scored."""

    item: Ints
    rater: Ints
    status: Ints
    level: Ints
    value: Floats

    def where(self, keep: Flags | Ints) -> "Rows":
        keep = np.flatnonzero(keep) if keep.dtype == bool else keep
        return Rows(*(column[keep] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Scores:
    """One judge's word on every item. For a pair it is the two orders combined."""

    status: Ints
    level: Ints
    value: Floats
    orders: tuple[Floats, Floats] | None = None
    """The values in the orders AB and BA."""
    own_scale: bool = False
    """Its values have no levels, and say only how it ranks the items."""

    @property
    def scored(self) -> Flags:
        return self.status == SCORED

    @property
    def between_levels(self) -> bool:
        return bool((self.level[self.scored] < 0).any())


@dataclass(frozen=True)
class Panel:
    scale: Scale
    pairs: bool
    subjects: "pd.Index[Any]"
    names: list[str]
    reviews: Rows
    rulings: Rows
    judges: dict[str, Scores]
    group: Ints
    stratum: Ints
    probability: Floats
    random_sample: bool
    seed: int

    @classmethod
    def of(cls, ratings: pd.DataFrame, scale: Scale, *, random_sample: bool = False, seed: int = 0) -> Self:
        """From either table of domain/ratings.py, holding one criterion."""
        item, subjects = pd.factorize(ratings["subject"])
        rater, names = _codes(ratings["rater"])
        human, ruling = _equals(ratings["kind"], "human"), ratings["adjudicator"].to_numpy(bool)
        pairs = "order" in ratings
        swapped = _equals(ratings["order"], "BA") & ~human if pairs else np.zeros(len(item), bool)
        role = np.where(human, ruling, 2 + swapped)
        rows = Rows(item, rater, *_read_values(ratings, scale, human))
        source = rater * 4 + role
        if (np.diff(np.sort(source * len(subjects) + item)) == 0).any():
            raise ReviewkitError("A rater has two ratings of the same item. Keep only the latest.")

        group, stratum, probability = _sampling(ratings, item, len(subjects))
        order = _content_order(rows, source, group, (stratum, np.nan_to_num(probability)))
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        rows = rows._replace(item=position[item])
        reviews = rows.where(role == 0)
        judges, given = {}, ratings["value"].to_numpy(float)
        for judge in np.flatnonzero(np.bincount(rater[~human])):
            own = (rater == judge) & ~human
            scores = _scores(rows.where(own & ~swapped), len(order))
            if not pairs and has_own_scale(given[own], scale):
                scores = _on_own_scale(scores, rows.item[own], given[own])
            if pairs:
                scores = _both_orders(scores, _scores(rows.where(own & swapped), len(order)), scale)
            judges[names[judge]] = scores
        return cls(
            *(scale, pairs, subjects.take(order), names),
            reviews=reviews.where(np.argsort(reviews.item * len(names) + reviews.rater)),
            rulings=rows.where(role == 1),
            judges=judges,
            group=np.cumsum(np.diff(group[order], prepend=group[order[:1]]) != 0),
            stratum=stratum[order],
            probability=probability[order],
            random_sample=random_sample,
            seed=seed,
        )

    @property
    def values(self) -> Floats:
        return np.array(self.scale.values)

    @property
    def size(self) -> int:
        return len(self.scale.levels)

    @property
    def headline(self) -> KappaName:
        """Quadratic where a near miss is better than a far one. A, B and tie count as labels."""
        return "kappa_quadratic" if self.scale.ordered and self.size > 2 + self.pairs else "kappa"

    @property
    def passing(self) -> Flags | None:
        """Which levels pass, if the scale says."""
        if self.scale.pass_level is None:
            return None
        return np.array([self.scale.passes(value) for value in self.scale.values])

    def judge(self, name: str) -> Scores:
        if name not in self.judges:
            known = ", ".join(self.judges) or "none"
            raise NotFound(f"There are no scores by a judge called “{name}”. Judges with scores: {known}.")
        return self.judges[name]

    def has(self, item: Ints) -> Flags:
        return np.bincount(item, minlength=len(self.subjects)) > 0

    def settle(self, votes: Votes) -> Votes:
        if self.pairs:
            return votes.preference(self.size // 2)
        return votes.median() if self.scale.ordered else votes.mode()

    @cached_property
    def votes(self) -> Votes:
        """The reviewers' scores, without adjudicators'."""
        return _tally(self.reviews)

    @cached_property
    def others(self) -> Votes:
        return self.votes.others()

    @cached_property
    def disputed(self) -> Flags:
        """Items whose reviewers differ, on the score or on whether the criterion applies."""
        levels = np.bincount(self.votes.item, minlength=len(self.subjects))
        return levels + self.has(self.reviews.item[self.reviews.status == NOT_APPLICABLE]) > 1

    @cached_property
    def adjudicated(self) -> Flags:
        """Items that a ruling decides. It never overrules reviewers who agree."""
        return self._answered(self.rulings) & (self.disputed | ~self._answered(self.reviews))

    @cached_property
    def reference(self) -> Votes:
        """The experts' consensus, as shares that add up to 1 for each scored item."""
        rulings = _tally(self.rulings)
        kept = self.votes.where(~self.adjudicated[self.votes.item])
        return self.settle(kept.merged(rulings.where(self.adjudicated[rulings.item])))

    @cached_property
    def rated(self) -> Flags:
        """Items that the experts scored or called not applicable."""
        return self._answered(self.reviews) | self._answered(self.rulings)

    @property
    def probability_sample(self) -> bool:
        known = self.probability[self.rated] > 0
        return bool(known.all()) if known.any() else self.random_sample

    @property
    def weighted(self) -> bool:
        chances = self.probability[self.rated]
        return bool(len(chances) and chances.min() > 0 and np.ptp(chances) > 0)

    @cached_property
    def design(self) -> Design:
        weight = self.rated.astype(float)
        if self.weighted:
            weight[self.rated] /= self.probability[self.rated]
        return Design(weight, self.group, self.stratum, self.seed)

    def crosstab(self, level: Ints, keep: Flags | None = None) -> Crosstab:
        """The consensus against a judge's levels, where it has one."""
        both = self.reference.where((level >= 0 if keep is None else keep)[self.reference.item])
        return Crosstab(self.design, both.item, both.level, level[both.item], both.amount, self.size)

    def _answered(self, rows: Rows) -> Flags:
        return self.has(rows.item[rows.status <= NOT_APPLICABLE])


def has_own_scale(values: Floats, scale: Scale) -> bool:
    """As scores from 0 to 1 have against levels from 1 to 5. Their 1 is then not the scale's."""
    beyond = values[(values < scale.values[0] - 1e-9) | (values > scale.values[-1] + 1e-9)]
    return scale.ordered and bool((beyond % 1).any())


def _on_own_scale(scores: Scores, item: Ints, given: Floats) -> Scores:
    value = np.full(len(scores.value), np.nan)
    value[item] = given
    status = np.where(np.isnan(value), scores.status, SCORED)
    return Scores(status, np.full(len(value), -1), value, own_scale=True)


def _tally(rows: Rows) -> Votes:
    scored = rows.status == SCORED
    return Votes.tally(rows.item[scored], rows.level[scored])


def _equals(column: "pd.Series[Any]", text: str) -> Flags:
    return (column == text).to_numpy(bool)


def _codes(column: "pd.Series[Any]") -> tuple[Ints, list[str]]:
    """A number for each text, in alphabetical order."""
    codes, found = pd.factorize(column)
    names = np.array(found, dtype=str)
    return names.argsort().argsort()[codes], np.sort(names).tolist()


def _read_values(ratings: pd.DataFrame, scale: Scale, human: Flags) -> tuple[Ints, Ints, Floats]:
    """Status, level and value. Only a judge's score on an ordered scale may lie between levels."""
    codes, outcomes = _codes(ratings["outcome"])
    status = np.array([STATUSES.index(outcome) for outcome in outcomes], int)[codes]
    value, levels = ratings["value"].to_numpy(float), np.array(scale.values)
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, value)
    on_level = np.abs(levels[nearest] - value) < 1e-9
    usable = on_level | (~human & scale.ordered & (value > levels[0]) & (value < levels[-1]))
    status[(status == SCORED) & ~usable] = OFF_SCALE
    failed = np.flatnonzero(status == FAILED)
    status[failed[_equals(ratings["reason"].iloc[failed], "off_scale")]] = OFF_SCALE
    scored = status == SCORED
    return status, np.where(scored & on_level, nearest, -1), np.where(scored, value, np.nan)


def _sampling(ratings: pd.DataFrame, item: Ints, n: int) -> tuple[Ints, Ints, Floats]:
    """Each item's group, stratum and inclusion probability, from whichever of its rows gives them."""
    group, stratum, probability = np.full(n, -1), np.zeros(n, np.int64), np.full(n, np.nan)
    codes, names = pd.factorize(ratings["group"])
    np.maximum.at(group, item, np.where(np.asarray(names == "")[codes], -1, codes))
    np.maximum.at(stratum, item, _codes(ratings["stratum"])[0])
    np.fmax.at(probability, item, ratings["inclusion_probability"].to_numpy(float))
    return np.where(group < 0, len(names) + np.arange(n), group), stratum, probability


def _content_order(rows: Rows, source: Ints, group: Ints, traits: tuple[Ints, Floats]) -> Ints:
    """Items group by group, in an order that follows from their ratings alone.

    The seeded draws then give the same intervals however the rows are sorted and the items are named.
    """
    scramble = pd.util.hash_array
    said = scramble(np.nan_to_num(rows.value)) + (source * len(STATUSES) + rows.status).astype(np.uint64)
    items, groups = np.zeros(len(group), np.uint64), np.zeros(group.max(initial=0) + 1, np.uint64)
    np.add.at(items, rows.item, scramble(said))
    for trait in traits:
        varies = len(np.unique(trait[trait > 0])) > 1
        items = scramble(items + scramble(trait * varies))
    np.add.at(groups, group, items)
    return np.lexsort((items, group, groups[group]))


def _scores(rows: Rows, n: int) -> Scores:
    status, level, value = np.full(n, NOT_JUDGED), np.full(n, -1), np.full(n, np.nan)
    status[rows.item], level[rows.item], value[rows.item] = rows.status, rows.level, rows.value
    return Scores(status, level, value)


def _both_orders(ab: Scores, ba: Scores, scale: Scale) -> Scores:
    """The combined verdict. A pair that was judged in one order only keeps that verdict."""
    status, level = np.maximum(ab.status, ba.status), np.full(len(ab.level), -1)
    for first, one in enumerate(scale.values):
        for second, other in enumerate(scale.values):
            verdict = combine_orders(Rating("scored", one), Rating("scored", other))
            level[(ab.level == first) & (ba.level == second)] = scale.values.index(verdict.value)
    for seen, unseen in ((ab, ba), (ba, ab)):
        alone = unseen.status == NOT_JUDGED
        status[alone], level[alone] = seen.status[alone], seen.level[alone]
    status[(status == SCORED) & (level < 0)] = OFF_SCALE
    value = np.where(level < 0, np.nan, np.array(scale.values)[level])
    return Scores(status, level, value, (ab.value, ba.value))
