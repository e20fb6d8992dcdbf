"""Win rates between every two systems, and the Bradley-Terry ranking that joins them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.pairwise import UNBEATEN, Preferences, WinRate
from reviewkit.stats.resampling import DRAWS, Design, Flags, Floats, Ints

MAX_SYSTEMS = 100


@dataclass(frozen=True)
class Systems:
    """Who meets in each pair, as positions in `names`; -1 where the two are unknown or the same."""

    names: list[str]
    a: Ints
    b: Ints

    @classmethod
    def of(cls, a: "pd.Series[str]", b: "pd.Series[str]") -> Self:
        if a.isin(["", "A"]).all() and b.isin(["", "B"]).all():
            return cls(["A", "B"], np.zeros(len(a), np.int64), np.ones(len(a), np.int64))
        known = (a != "") & (b != "") & (a != b)
        codes, names = pd.factorize(pd.concat([a.where(known), b.where(known)]), sort=True)
        if len(names) > MAX_SYSTEMS:
            raise ReviewkitError(
                f"The pairs name {len(names):,} systems; the limit is {MAX_SYSTEMS}. Compare fewer at once."
            )
        return cls(names.tolist(), codes[: len(a)], codes[len(a) :])


class Meetings:
    """The pairs on which someone gave a verdict, by matchup. A matchup's first system sorts first."""

    def __init__(self, systems: Systems, design: Design, item: Ints) -> None:
        self.names, self.design, size = systems.names, design, len(systems.names)
        self.item = item[systems.a[item] >= 0]
        a, b = systems.a[self.item], systems.b[self.item]
        self.facing = np.sign(b - a)
        keys, self.matchup = np.unique(np.minimum(a, b) * size + np.maximum(a, b), return_inverse=True)
        self.first, self.second = np.divmod(keys, max(size, 1))

    def preferences(self, value: Floats, orders: tuple[Floats, Floats] | None = None) -> Preferences:
        """From each pair's value, and a judge's values in the orders AB and BA."""
        if not len(self.item):
            return Preferences((), {})
        credit = self._credit(value)
        won = self._totals(credit)
        counts = np.bincount(self.matchup * 3 + (2 - 2 * credit).astype(int), minlength=3 * len(self.first))
        rates = [self._rates(won)]
        for one, other in (orders, orders[::-1]) if orders else ():
            credits = np.where(self.facing > 0, self._credit(one), self._credit(other))
            rates.append(self._rates(self._totals(credits)))
        rows = zip(self.first, self.second, counts.reshape(-1, 3).tolist(), *rates, strict=True)
        win_rates = tuple(WinRate(self.names[a], self.names[b], *n, *rest) for a, b, n, *rest in rows)
        return Preferences(win_rates, _ranking(self, won) if len(win_rates) > 1 else {})

    @cached_property
    def played(self) -> Floats:
        return self._totals(np.ones(len(self.item)))

    @cached_property
    def imagined(self) -> Floats:
        """Half a win and half a loss in each draw, lest a short run of wins rule out losses."""
        rng, weight = np.random.default_rng([self.design.seed, 4]), self.design.weight[self.item]
        draws = rng.standard_gamma(0.5, (2, DRAWS + 1, 1))
        draws[:, 0] = 0
        return draws * np.bincount(self.matchup, weight**2) / np.bincount(self.matchup, weight)

    @cached_property
    def _members(self) -> list[Ints]:
        return np.split(self.item[self.matchup.argsort()], np.bincount(self.matchup).cumsum()[:-1])

    def _credit(self, value: Floats) -> Floats:
        return (1 + np.sign(value[self.item]) * self.facing) / 2

    def _totals(self, amount: Floats) -> Floats:
        return self.design.totals(self.item, amount, self.matchup, len(self.first))

    def _rates(self, won: Floats) -> list[Figure]:
        draws = (won + self.imagined[0]) / (self.played + self.imagined.sum(axis=0))
        return [self.design.figure(d, item, (0, 1)) for d, item in zip(draws.T, self._members, strict=True)]


def _ranking(meetings: Meetings, won: Floats) -> dict[str, Figure]:
    """Strength is finite only among systems that each took points off the rest, if through a third."""
    present, (first, second) = np.unique([meetings.first, meetings.second], return_inverse=True)
    names = np.array(meetings.names)[present]
    scored = np.zeros((len(names), len(names)), bool)
    scored[first, second], scored[second, first] = won[0] > 0, ~np.isclose(won[0], meetings.played[0], 1e-12)
    linked, above = _reach(scored | scored.T), _reach(scored)
    if not linked.all():
        camps = "; ".join(dict.fromkeys(", ".join(names[row]) for row in linked))
        reason = f"No pair joins these groups of systems, so they cannot be ranked together: {camps}."
        return dict.fromkeys(names.tolist(), Figure.undefined(reason))
    peers = above & above.T
    core = peers[peers.sum(axis=1).argmax()] & (peers.sum(axis=1) > 1)
    figures = [
        Figure.undefined(_unplaced(above[s] & ~peers[s], above[:, s] & ~peers[s])) for s in range(len(names))
    ]
    if core.any():
        inside = core[first] & core[second]
        sides = (np.eye(len(names))[first] - np.eye(len(names))[second])[inside][:, core]
        draws = expit(_strengths(meetings, sides, won[:, inside], meetings.played[:, inside]))
        for column, system in enumerate(np.flatnonzero(core)):
            own = inside & ((first == system) | (second == system))
            figures[system] = meetings.design.figure(
                draws[:, column], meetings.item[own[meetings.matchup]], (0, 1)
            )
    order = sorted(range(len(names)), key=lambda s: (-above[s].sum(), -(figures[s].value or 0)))
    return {str(names[s]): figures[s] for s in order}


def _reach(step: Flags) -> Flags:
    """Who can be reached from whom in any number of steps."""
    reach = step | np.eye(len(step), dtype=bool)
    for _ in range(len(step).bit_length()):
        reach = reach @ reach
    return reach


def _unplaced(below: Flags, above: Flags) -> str:
    if not above.any():
        return UNBEATEN
    if not below.any():
        return "It never won or tied against the systems above it, so its gap has no finite estimate."
    return (
        "It always lost to the stronger systems that it met and beat the weaker, so only its order is known."
    )


def _strengths(meetings: Meetings, sides: Floats, won: Floats, played: Floats) -> Floats:
    """Draws of log strengths that add up to 0. `sides` has +1 and -1 for each matchup's two systems.

    Newton's method finds the estimate, and one more step from there gives each draw.
    """
    strength = np.zeros(sides.shape[1])
    for _ in range(100):
        chance = expit(sides @ strength)
        inverse = np.linalg.pinv(sides.T * (played[0] * chance * (1 - chance)) @ sides, 1e-12, hermitian=True)
        step = inverse @ sides.T @ (won[0] - played[0] * chance)
        strength += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    # As for win rates, each system has an imaginary part of a win and of a loss in every draw.
    luck = np.random.default_rng([meetings.design.seed, 5]).standard_gamma(0.5, (2, DRAWS + 1, len(strength)))
    luck[:, 0] = 0
    imagined = (luck[0] - luck[1]) * meetings.design.typical_weight(meetings.item)
    return strength + ((won - played * chance) @ sides + imagined) @ inverse
