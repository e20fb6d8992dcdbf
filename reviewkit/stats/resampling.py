"""Intervals that respect how the items were drawn: their weights, groups and strata.

A statistic is computed on an array of draws. Row 0 holds the data as they are, and so the estimate; in
each other row every group has a random weight (the Bayesian bootstrap). One formula serves for both.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.figures import Figure

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

DRAWS = 2000
TAIL = 0.025
BLOCKS = 400
MAX_STRATA = 25
NO_ITEMS = "There are no items to compare."
TOO_FEW = f"An interval needs at least {MIN_GROUPS} independent items."


def z_score(tail: float) -> float:
    return -NormalDist().inv_cdf(tail)


def wilson(share: float, n: float, z: float = z_score(TAIL)) -> tuple[float, float]:
    """An interval for a share of n independent items that stays honest near 0 and 1."""
    centre = share + z**2 / (2 * n)
    margin = z * (share * (1 - share) / n + z**2 / (4 * n**2)) ** 0.5
    low, high = (centre - margin) / (1 + z**2 / n), (centre + margin) / (1 + z**2 / n)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def percentiles(draws: Floats, tail: float = TAIL) -> tuple[float, float]:
    """The range without `tail` at each end. Too few draws lie beyond 1%, so from there it is stretched."""
    seen = max(tail, 0.01)
    low, middle, high = np.quantile(draws, [seen, 0.5, 1 - seen])
    stretch = z_score(tail) / z_score(seen)
    return float(middle + (low - middle) * stretch), float(middle + (high - middle) * stretch)


def distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


@dataclass(frozen=True)
class Design:
    """A weight, group and stratum for each item. Methods take `item`, positions in these, repeats allowed."""

    weight: Floats
    """One over the chance of being drawn, in any unit; 0 for an item outside the sample."""
    group: Ints
    stratum: Ints
    seed: int = 0
    tail: float = TAIL

    @classmethod
    def simple(cls, n: int, seed: int = 0) -> Self:
        """Independent items of equal weight."""
        return cls(np.ones(n), np.arange(n), np.zeros(n, np.int64), seed)

    def unweighted(self) -> Self:
        """For figures about every item, rated or not."""
        return replace(self, weight=np.ones(len(self.weight)))

    def groups(self, item: Ints) -> int:
        return distinct(self.group[item])

    def typical_weight(self, item: Ints) -> float:
        """The weight that counts as one item's worth of evidence."""
        weight = self.weight[np.flatnonzero(np.bincount(item))]
        return float(weight @ weight / weight.sum())

    @property
    def block(self) -> Ints:
        """The column of `multipliers` for each item."""
        return self._blocks[0]

    @cached_property
    def _blocks(self) -> tuple[Ints, Ints]:
        """Each item's block, and the number of blocks in each stratum.

        A block is a group or, where there are too many, a random pool of groups from one stratum. Pools vary
        as much in total as their groups do, so the cost stops growing while the intervals stay right.
        """
        drawn = self.weight > 0
        weight = np.bincount(self.group, self.weight)
        lowest, highest = np.full(len(weight), self.stratum.max()), np.zeros(len(weight), np.int64)
        np.minimum.at(lowest, self.group[drawn], self.stratum[drawn])
        np.maximum.at(highest, self.group[drawn], self.stratum[drawn])
        groups = np.random.default_rng([self.seed, 0]).permutation(np.flatnonzero(weight))
        # Groups that span strata cannot be resampled within them. Ignoring strata only widens an interval.
        strata = pool_small_strata(lowest[groups] * np.array_equal(lowest[groups], highest[groups]))
        spread = np.bincount(strata, weight[groups] ** 2)
        sizes = np.minimum(np.bincount(strata), np.maximum(30, BLOCKS * (spread / spread.sum()))).astype(int)
        block = np.zeros(len(weight), np.int64)
        for stratum, (size, end) in enumerate(zip(sizes, sizes.cumsum(), strict=True)):
            members = groups[strata == stratum]
            block[members] = end - size + np.arange(len(members)) % size
        return block[self.group], sizes

    @cached_property
    def multipliers(self) -> Floats:
        """Draws by blocks. Every stratum keeps its share of the whole."""
        sizes = self._blocks[1]
        if len(sizes) == 1:
            draws = _exponentials(self.seed)[: (DRAWS + 1) * sizes[0]].reshape(DRAWS + 1, -1).copy()
        else:
            # A shape just under 1 makes up for the variation that fixing a small stratum's total removes.
            rng = np.random.default_rng([self.seed, 1])
            shapes = [np.full(size, max(1 - 2 / size, 0.5)) for size in sizes]
            draws = np.hstack([rng.dirichlet(shape, DRAWS + 1) * len(shape) for shape in shapes])
        draws[0] = 1
        return draws

    def totals(self, item: Ints, amount: Floats | float, column: Ints | int = 0, size: int = 1) -> Floats:
        """Draws by columns: the weighted sum of the amounts that fall in each column."""
        cell = self.block[item] * size + column
        sums = np.bincount(cell, self.weight[item] * amount, self.multipliers.shape[1] * size)
        return self.multipliers @ sums.reshape(-1, size)

    def figure(self, draws: Floats, item: Ints, limits: tuple[float, float] = (-1, 1)) -> Figure:
        """The estimate in row 0, with the percentile interval of the other rows."""
        value, n = float(np.clip(draws[0], *limits)), distinct(item)
        groups, tail = self.groups(item), self.tail
        if groups < MIN_GROUPS:
            return Figure(value, n=n, reason=TOO_FEW)
        if np.ptp(draws) < 1e-12:
            return Figure(value, n=n, reason="Every item gave the same result, so its spread is unknown.")
        if groups < n:  # a few groups understate their own spread, so widen as Student's t does
            tail = max(ndtr(stdtrit(groups - 1, tail) * ((groups + 1) / (groups - 1)) ** 0.5), 1e-300)
        low, high = np.clip(percentiles(draws[1:], tail), *limits)
        return Figure(value, min(float(low), value), max(float(high), value), n)

    def mean(self, item: Ints, values: Floats, share: Floats | float = 1.0, step: float = 0) -> Floats:
        """Draws of a weighted mean. For differences that are mostly 0, give the smallest other as `step`.

        Draws then add half an imaginary item a step to either side, as the sample may have missed those.
        """
        up, down = np.random.default_rng([self.seed, 3]).standard_gamma(0.5, (2, DRAWS + 1))
        imagined = np.r_[0, (up - down)[1:]] * step * self.typical_weight(item)
        return (self.totals(item, values * share)[:, 0] + imagined) / self.totals(item, share)[:, 0]

    def share(self, item: Ints, hit: Flags, among: Floats | Flags | None = None) -> Figure:
        """The share of hits, with a Wilson interval. `among` is how much of each entry counts."""
        among = np.ones(len(item)) if among is None else among
        if not among.any():
            return Figure.undefined(NO_ITEMS, 0)
        share, evidence = self.evidence(item, hit, among)
        n = distinct(item[among > 0])
        if self.groups(item) < MIN_GROUPS:
            return Figure(share, n=n, reason=TOO_FEW)
        return Figure(share, *wilson(share, evidence, z_score(self.tail)), n)

    def evidence(self, item: Ints, hit: Flags, among: Floats | Flags) -> tuple[float, float]:
        """A weighted share, and the number of independent items that would measure it as precisely."""
        weight, group = self.weight[item] * among, self.group[item]
        total, sizes = weight.sum(), np.bincount(group, among)
        share = float(weight[hit].sum() / total) if weight[~hit].any() else 1.0
        spread = np.square(np.bincount(group, weight * (hit - share))).sum()
        # With few hits the spread says little, so allow for one more, of typical weight and group size.
        unseen, group_size = self.typical_weight(item), max(1, sizes @ sizes / sizes.sum())
        per_item = (spread + unseen**2 * group_size) / (total * share * (1 - share) + unseen)
        return share, float(min(total / per_item, sizes.sum()))


@lru_cache(1)
def _exponentials(seed: int) -> Floats:
    """Drawing them is most of a small sample's cost, and a page has a sample for each criterion."""
    return np.random.default_rng([seed, 1]).standard_exponential((DRAWS + 1) * BLOCKS)


def pool_small_strata(stratum: Ints) -> Ints:
    """Renumber strata from 0, pooling those too small to show their own spread."""
    sizes = np.bincount(stratum)
    small = sizes < max(MIN_GROUPS, len(stratum) / MAX_STRATA)
    pooled = np.where(small, sizes.argmax() if sizes[small].sum() < MIN_GROUPS else -1, np.arange(len(sizes)))
    return np.unique(pooled[stratum], return_inverse=True)[1]
