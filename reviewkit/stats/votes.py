"""How several people's ratings of an item become one reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reviewkit.stats.resampling import Flags, Floats, Ints


@dataclass(frozen=True)
class Votes:
    """`amount[i]` votes for `level[i]` of `item[i]`, in order of item and then level."""

    item: Ints
    level: Ints
    amount: Floats

    @classmethod
    def tally(cls, item: Ints, level: Ints) -> Self:
        width = level.max(initial=0) + 1
        keys, counts = np.unique(item * width + level, return_counts=True)
        return cls(keys // width, keys % width, counts.astype(float))

    def where(self, keep: Flags | Ints) -> Self:
        return type(self)(self.item[keep], self.level[keep], self.amount[keep])

    def per_item(self, values: Floats | Flags) -> Floats:
        """For each entry, the sum of the values over its item."""
        return np.bincount(self.item, values)[self.item].astype(float)

    def of_items(self, item: Ints) -> tuple[Ints, Ints]:
        """Every entry of each item asked for: its position in `item`, and its position here."""
        sizes = np.bincount(self.item, minlength=item.max(initial=0) + 1)
        starts, wanted = (sizes.cumsum() - sizes)[item], sizes[item]
        asker = np.repeat(np.arange(len(item)), wanted)
        return asker, np.arange(len(asker)) + np.repeat(starts - (wanted.cumsum() - wanted), wanted)

    def others(self) -> Self:
        """The votes that are left when one is taken away. The result's items are this one's entries."""
        own, other = self.of_items(self.item)
        left = type(self)(own, self.level[other], self.amount[other] - (own == other))
        return left.where(left.amount > 0)

    def median(self) -> Self:
        """Shares: an item with two middle values counts half at each."""
        running = self.amount.cumsum()
        first = np.diff(self.item, prepend=-1) > 0
        up_to = running - np.maximum.accumulate(np.where(first, running - self.amount, 0))
        half = self.per_item(self.amount) / 2
        return self._shared((up_to >= half) & (up_to - self.amount <= half))

    def mode(self) -> Self:
        """Shares: labels with the same top count have equal parts."""
        top = np.zeros(self.item.max(initial=0) + 1)
        np.maximum.at(top, self.item, self.amount)
        return self._shared(self.amount == top[self.item])

    def preference(self, tie: int) -> Self:
        """For pairs: the side with most votes, at their median strength. A shared top count is a tie."""
        side = np.sign(self.level - tie)
        votes = np.stack([self.per_item(self.amount * (side == one)) for one in (-1, 0, 1)])
        top = votes == votes.max(axis=0)
        alone = top.sum(axis=0) == 1
        won = self.where(alone & (side == top.argmax(axis=0) - 1)).median()
        tied = np.unique(self.item[~alone])
        return won.merged(type(self)(tied, np.full(len(tied), tie), np.ones(len(tied))))

    def merged(self, other: Self) -> Self:
        """With the votes on other items."""
        item, level = np.r_[self.item, other.item], np.r_[self.level, other.level]
        return type(self)(item, level, np.r_[self.amount, other.amount]).where(item.argsort(kind="stable"))

    def _shared(self, chosen: Flags) -> Self:
        return type(self)(self.item[chosen], self.level[chosen], 1 / self.per_item(chosen)[chosen])
