"""Statistics of a table that counts one rater's levels against another's."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from reviewkit.domain.agreement import KappaName
from reviewkit.domain.figures import Figure
from reviewkit.stats.resampling import DRAWS, NO_ITEMS, Design, Floats, Ints, distinct

PRIOR_ITEMS = 2
COARSE_LEVELS = 11
POWERS: dict[KappaName, int] = {"kappa": 0, "kappa_linear": 1, "kappa_quadratic": 2}
ONE_LEVEL = "Every rating is the same, so agreement cannot be told from chance."


def distances(size: int, name: KappaName) -> Floats:
    """What a disagreement costs, by positions on the whole scale, used or not."""
    gap = np.abs(np.subtract.outer(np.arange(size), np.arange(size))).astype(float)
    return np.where(gap > 0, gap ** POWERS[name], 0)


@dataclass(frozen=True)
class Crosstab:
    """Entry i puts `share[i]` of `item[i]` in `row[i]` (the experts' level) and `column[i]`.

    Draws, though never the estimate, add two imaginary items spread over all cells. Without them a small
    sample that happens to hold no blunder would prove that there are none.
    """

    design: Design
    item: Ints
    row: Ints
    column: Ints
    share: Floats
    size: int

    @classmethod
    def of(cls, row: Ints, column: Ints, size: int, design: Design | None = None) -> Self:
        """From two raters' positions on a scale of `size` levels, one of each per item."""
        n = len(row)
        return cls(design or Design.simple(n), np.arange(n), row, column, np.ones(n), size)

    @cached_property
    def weight(self) -> Floats:
        return self.share * self.design.weight[self.item] / self.design.typical_weight(self.item)

    def counts(self, weight: Floats) -> Floats:
        cells = np.bincount(self.row * self.size + self.column, weight, self.size**2)
        return cells.reshape(self.size, self.size).astype(float)

    @cached_property
    def _entries(self) -> tuple[Ints, Ints, Floats]:
        """Block, cell and weight, merged where that makes them fewer."""
        block, cell, cells = self.design.block[self.item], self.row * self.size + self.column, self.size**2
        if len(cell) < cells * self.design.multipliers.shape[1]:
            return block, cell, self.weight
        merged = np.bincount(block * cells + cell, self.weight)
        used = np.flatnonzero(merged)
        return used // cells, used % cells, merged[used].astype(float)

    def _sums(self, target: Ints, value: Floats, width: int) -> Floats:
        """Draws by `width`: each cell adds its weight times its `value` to its `target`."""
        (block, cell, weight), (prior_cells, prior) = self._entries, _prior(self.size, self.design.seed)
        multipliers = self.design.multipliers
        sums = np.bincount(block * width + target[cell], weight * value[cell], multipliers.shape[1] * width)
        imagined = np.eye(width)[target[prior_cells]] * value[prior_cells, None]
        return multipliers @ sums.reshape(-1, width) + prior @ imagined

    @cached_property
    def total(self) -> Floats:
        return self._sums(np.zeros(self.size**2, int), np.ones(self.size**2), 1)[:, 0]

    def mean(self, value: Floats) -> Floats:
        """Draws of the mean of a value that each cell has."""
        return self._sums(np.zeros(self.size**2, int), value.ravel(), 1)[:, 0] / self.total

    @cached_property
    def margins(self) -> tuple[Floats, Floats]:
        """Draws of each rater's share of each level."""
        rows, columns = (
            self._sums(level, np.ones(self.size**2), self.size) / self.total[:, None]
            for level in np.divmod(np.arange(self.size**2), self.size)
        )
        return rows, columns

    def cells(self) -> Floats:
        """Draws of every cell's share. For a `coarse` table only: a full one can have 10,000 cells."""
        return self._sums(np.arange(self.size**2), np.ones(self.size**2), self.size**2) / self.total[:, None]

    def coarse(self) -> Self:
        """The table with neighbouring levels merged. Rank statistics vary on it as on the full one."""
        if self.size <= COARSE_LEVELS:
            return self
        row, column = (
            (_mid_ranks(np.bincount(level, self.weight) / self.weight.sum()) * COARSE_LEVELS).astype(int)[
                level
            ]
            for level in (self.row, self.column)
        )
        return replace(self, row=row, column=column, size=COARSE_LEVELS)

    def figure(self, draws: Floats, lowest: float = -1) -> Figure:
        figure = self.design.figure(draws, self.item, (lowest, 1))
        if figure.high is None:
            return figure
        # The imaginary items guard the lower bound. They must not rule out that agreement is nearly perfect.
        drag = max(0.0, float(draws[0] - np.median(draws)))
        return replace(figure, high=min(1.0, figure.high + drag))


def by_chance(rows: Floats, cost: Floats, columns: Floats) -> Floats:
    """The disagreement of two raters who use the levels this often but ignore the items."""
    return ((rows @ cost) * columns).sum(axis=-1)


def kappa_draws(table: Crosstab, name: KappaName) -> Floats:
    """Cohen's kappa: 1 - disagreement seen / disagreement by chance."""
    cost, (rows, columns) = distances(table.size, name), table.margins
    return 1 - table.mean(cost) / by_chance(rows, cost, columns)


def kappa(table: Crosstab, name: KappaName = "kappa") -> Figure:
    n = distinct(table.item)
    if not n:
        return Figure.undefined(NO_ITEMS, 0)
    if np.ptp(table.row) == 0:
        if (table.column == table.row).all():
            return Figure.undefined(ONE_LEVEL, n)
        return Figure(0.0, n=n, reason="The experts used one level only, which says nothing of the others.")
    draws = kappa_draws(table, name)
    if np.ptp(table.column) == 0:
        draws[0] = 0  # exactly, whatever the rounding
    return table.figure(draws)


def gwet(table: Crosstab, name: KappaName, usage: Floats | None = None) -> Figure:
    """Gwet's AC1 for plain distances, AC2 for others. `usage` is draws of each level's share of ratings."""
    usage = np.add(*table.margins) / 2 if usage is None else usage
    cost = distances(table.size, name)
    credit = 1 - cost / cost.max()
    chance = credit.sum() / (table.size * (table.size - 1)) * (usage * (1 - usage)).sum(axis=-1)
    return table.figure((table.mean(credit) - chance) / (1 - chance), lowest=-np.inf)


def alpha(table: Crosstab, cost: Floats) -> Floats:
    """Draws of Krippendorff's alpha, from a table of every two ratings that share an item."""
    usage = np.add(*table.margins) / 2
    return 1 - (1 - 1 / table.weight.sum()) * table.mean(cost) / by_chance(usage, cost, usage)


def ordinal_alpha(table: Crosstab) -> Floats:
    """Alpha where the distance between two levels is the share of ratings that lie between them."""

    def of(cells: Floats) -> Floats:
        usage = (cells.sum(axis=1) + cells.sum(axis=2)) / 2
        ranks = _mid_ranks(usage) - 0.5
        seen = (cells * (ranks[:, :, None] - ranks[:, None, :]) ** 2).sum(axis=(1, 2))
        return 1 - (1 - 1 / table.weight.sum()) * seen / (2 * (usage * ranks**2).sum(axis=1))

    coarse = table.coarse()
    exact = of(table.counts(table.weight)[None] / table.weight.sum())
    return _moved_to(exact, of(coarse.cells().reshape(-1, coarse.size, coarse.size)))


def correlations(table: Crosstab) -> tuple[Figure, Figure]:
    """Spearman's rho and Kendall's tau-b. Only the order of the columns matters, so they may be many."""
    if np.ptp(table.row) == 0 or np.ptp(table.column) == 0:
        constant = Figure.undefined("One side gave every item the same score.", distinct(table.item))
        return constant, constant
    used, entry = np.unique(table.row * table.size + table.column, return_inverse=True)
    shares = np.bincount(entry, table.weight)[None] / table.weight.sum()
    exact = _rank_correlations(shares, *np.divmod(used, table.size))
    coarse = table.coarse()
    draws = _rank_correlations(coarse.cells(), *np.divmod(np.arange(coarse.size**2), coarse.size))
    return table.figure(_moved_to(exact[0], draws[0])), table.figure(_moved_to(exact[1], draws[1]))


def _rank_correlations(shares: Floats, row: Ints, column: Ints) -> tuple[Floats, Floats]:
    """From draws of the shares of distinct cells, listed row by row."""
    rows, columns = np.zeros((len(shares), row.max() + 1)), np.zeros((len(shares), column.max() + 1))
    concordance = np.zeros(len(shares))
    for cells in np.split(np.arange(len(row)), np.flatnonzero(np.diff(row)) + 1):
        here, at = shares[:, cells], column[cells]
        # `columns` holds the earlier rows: their items to the left agree in order, those to the right do not.
        up_to = columns.cumsum(axis=1)
        concordance += (here * (2 * up_to[:, at] - columns[:, at] - up_to[:, -1:])).sum(axis=1)
        columns[:, at] += here
        rows[:, row[cells[0]]] = here.sum(axis=1)
    u, v = _mid_ranks(rows) - 0.5, _mid_ranks(columns) - 0.5
    spread = (rows * u**2).sum(axis=1) * (columns * v**2).sum(axis=1)
    untied = (1 - (rows**2).sum(axis=1)) * (1 - (columns**2).sum(axis=1))
    return (shares * u[:, row] * v[:, column]).sum(axis=1) / np.sqrt(spread), 2 * concordance / np.sqrt(
        untied
    )


def _mid_ranks(shares: Floats) -> Floats:
    return shares.cumsum(axis=-1) - shares / 2


def _moved_to(exact: Floats, draws: Floats) -> Floats:
    return draws - draws[0] + exact[0]


@lru_cache(8)
def _prior(size: int, seed: int) -> tuple[Ints, Floats]:
    """The cells that get imaginary items, and draws of how many."""
    levels = np.linspace(0, size - 1, min(size, COARSE_LEVELS)).round().astype(int)
    cells = np.add.outer(levels * size, levels).ravel()
    draws = np.random.default_rng([seed, 2]).standard_gamma(PRIOR_ITEMS / len(cells), (DRAWS + 1, len(cells)))
    draws[0] = 0
    return cells, draws
