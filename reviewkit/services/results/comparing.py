"""Two runs, or two systems, on the same questions."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.results import Difference, SideBySide
from reviewkit.services.context import Context, needs
from reviewkit.services.memory import Memory
from reviewkit.services.results.scores import ScoredRun, check_system, load_scores, state_of
from reviewkit.services.rubrics import PublishedCriterion
from reviewkit.stats.results import differences, pair_up

_comparisons: Memory[SideBySide] = Memory(8)


@dataclass(frozen=True)
class Side:
    run: ScoredRun
    system: str

    @property
    def label(self) -> str:
        return f"{self.system} in run {self.run.id}"


@needs(Permission.READ)
def compare(ctx: Context, first: Side, second: Side) -> SideBySide:
    for side in (first, second):
        check_system(ctx, side.run, side.system)
        if side.run.of_pairs:
            raise ReviewkitError(
                f"Run {side.run.id} judged pairs, which are a comparison already. See Pairwise."
            )
    if first.label == second.label:
        raise ReviewkitError("Both sides are the same. Choose another run or another system for one of them.")
    with ctx.db.read() as conn:
        key = (first.run.id, first.system), (second.run.id, second.system)
        now = state_of(conn, first.run), state_of(conn, second.run), first.run.status, second.run.status
        return _comparisons.get(key, now, lambda: _compare(conn, first, second))


@needs(Permission.READ)
def changed(ctx: Context, first: Side, second: Side, metric: str) -> pd.DataFrame:
    """The questions on which the sides differ, the widest gaps first, as `stats.results.pair_up` gives."""
    with ctx.db.read() as conn:
        pairs, _ = _pairs(conn, first, second, metric, shared_metrics(first.run, second.run)[metric])
    gap = (pairs["second"] - pairs["first"]).abs()
    return pairs.loc[gap[gap > 0].sort_values(ascending=False, kind="stable").index]


def shared_metrics(first: ScoredRun, second: ScoredRun) -> dict[str, str]:
    """For each metric of the first run, its match in the second: the same measure, or else its like."""

    def likeness(a: PublishedCriterion, b: PublishedCriterion) -> int:
        x, y = a.criterion, b.criterion
        named = x.name.casefold() == y.name.casefold() or (x.builtin is not None and x.builtin == y.builtin)
        same_levels = (
            x.structure[:3] == y.structure[:3] and x.scale.higher_is_better == y.scale.higher_is_better
        )
        return 2 if a.measure_id == b.measure_id else named and same_levels

    best = {
        name: max(second.metrics, key=lambda other: likeness(a, second.metrics[other]))
        for name, a in first.metrics.items()
    }
    return {
        name: other for name, other in best.items() if likeness(first.metrics[name], second.metrics[other])
    }


def _compare(conn: Connection, first: Side, second: Side) -> SideBySide:
    matched = shared_metrics(first.run, second.run)
    found: list[Difference] = []
    unshared: dict[str, list[str]] = {}
    for name, other in matched.items():
        pairs, counts = _pairs(conn, first, second, name, other)
        found += differences(pairs, name, first.run.metrics[name].criterion.scale)
        if max(counts) > len(pairs):
            text = f"{len(pairs):,} of the {counts[0]:,} and {counts[1]:,} have a score on both sides"
            unshared.setdefault(text, []).append(name)
    warnings = [
        f"The questions differ on {', '.join(names)}: {text}. Only those count."
        for text, names in unshared.items()
    ]
    return SideBySide(found, [*_mismatches(first.run, second.run, matched), *warnings])


def _pairs(
    conn: Connection, first: Side, second: Side, name: str, other: str
) -> tuple[pd.DataFrame, list[int]]:
    """The paired scores, and how many items each side has."""
    tables = [
        load_scores(conn, side.run, side.run.metrics[n]) for side, n in ((first, name), (second, other))
    ]
    a, b = (
        table[table["system"] == side.system] for table, side in zip(tables, (first, second), strict=True)
    )
    return pair_up(a, b, same_draw=first.run.sample_id == second.run.sample_id), [len(a), len(b)]


def _mismatches(first: ScoredRun, second: ScoredRun, matched: dict[str, str]) -> list[str]:
    warnings = list(dict.fromkeys([*first.cautions, *second.cautions]))
    if first.judge_version_id != second.judge_version_id:
        warnings.append(
            f"The evaluators differ ({first.judge} and {second.judge}), so a gap may be theirs, not the "
            "answers’."
        )
    for run, used in ((first, matched.keys()), (second, matched.values())):
        if alone := [name for name in run.metrics if name not in used]:
            warnings.append(f"The metrics differ: nothing matches {', '.join(alone)} of run {run.id}.")
    for name, other in matched.items():
        if first.metrics[name].criterion.wording != second.metrics[other].criterion.wording:
            warnings.append(f"The metrics differ: {name} is worded differently in the two runs.")
    return warnings
