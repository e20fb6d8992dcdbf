"""The sign-off decision: a judge is trusted only when the whole of every interval clears its limit."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil, hypot

import numpy as np
import pandas as pd

from reviewkit.domain.agreement import MIN_BAD_ANSWERS, MIN_GROUPS, MIN_GROUPS_TO_PASS
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.gate import (
    CHECK_TITLES,
    WITHHELD,
    Check,
    CheckName,
    CheckResult,
    GateCriteria,
    GateResult,
)
from reviewkit.domain.scale import Scale
from reviewkit.domain.signoff import Drift
from reviewkit.stats.agreement import failures, mistaken
from reviewkit.stats.corrected import sampling_fault
from reviewkit.stats.crosstab import Crosstab, kappa
from reviewkit.stats.humans import BETWEEN_LEVELS
from reviewkit.stats.panel import Panel, Scores
from reviewkit.stats.resampling import TAIL, Design, distinct, z_score

FIRST_LOOK = 0.8
POWER = 0.8


def tail_at(look: int) -> float:
    """The risk of a false pass that this look may take. Over any number of looks these add up to 2.5%."""
    return TAIL * (FIRST_LOOK if look == 1 else (1 - FIRST_LOOK) / (look * (look - 1)))


def decide(
    ratings: pd.DataFrame,
    scale: Scale,
    judge: str,
    criteria: GateCriteria,
    *,
    random_sample: bool = False,
    looks: int = 1,
) -> GateResult:
    """Decide for one criterion or slice. `looks` counts evaluations on this sample, this one included."""
    if looks < 1:
        raise ReviewkitError("The number of looks includes this one, so it is at least 1.")
    own = ratings[(ratings["kind"] == "human") | (ratings["rater"] == judge)]
    panel = Panel.of(own, scale, random_sample=random_sample)
    if judge not in panel.judges:
        return GateResult(
            "undecided", None, (), ("The judge has scored none of these items.",), 0, looks, 0.95
        )
    scores = panel.judges[judge]
    table = panel.crosstab(scores.level, scores.scored)
    table = replace(table, design=replace(table.design, tail=tail_at(looks)))
    checks, n = _checks(panel, scores, table, criteria), distinct(table.item)
    undecided = GateResult("undecided", None, checks, (), n, looks, 1 - 2 * tail_at(looks))

    if fault := sampling_fault(panel, scores):
        return replace(undecided, reasons=(fault,))
    if failed := [check for check in checks if check.result == "failed"]:
        return replace(
            undecided, decision="not_trusted", more_ratings=0, reasons=tuple(map(_explain, failed))
        )
    if obstacles := _obstacles(panel, scores, criteria):
        return replace(undecided, reasons=obstacles)
    open_checks, shortfalls = (
        [check for check in checks if check.result == "undecided"],
        _shortfalls(panel, table),
    )
    if not open_checks and not shortfalls:
        return replace(undecided, decision="trusted", more_ratings=0, reasons=tuple(map(_explain, checks)))
    growth = max([_growth(open_checks, looks), *shortfalls.values()])
    more = max(ceil(n * (growth - 1)), MIN_GROUPS_TO_PASS - n, 10)
    return replace(undecided, more_ratings=more, reasons=(*shortfalls, *map(_explain, open_checks)))


def combined(whole: GateResult, slices: Mapping[str, GateResult]) -> GateResult:
    """One decision from the whole sample's and each slice's. A pass needs all, so it takes no extra risk."""
    parts = {"": whole} | {f"In {name}. ": result for name, result in slices.items()}
    for decision in ("not_trusted", "undecided"):
        if worst := {place: part for place, part in parts.items() if part.decision == decision}:
            # Further items are drawn from everything, so only a share of them lands in a slice.
            needed = [
                ceil(part.more_ratings * whole.n / part.n)
                for part in worst.values()
                if part.more_ratings is not None and part.n
            ]
            return replace(
                whole,
                decision=next(iter(worst.values())).decision,
                more_ratings=max(needed) if len(needed) == len(worst) else None,
                reasons=tuple(place + reason for place, part in worst.items() for reason in part.reasons),
            )
    return whole


def veiled_figure(figure: Figure, *, withhold: bool = False) -> Figure:
    """As it may leave a sealed sample: not from a handful of items, nor with digits enough to decode."""
    if figure.value is not None and (withhold or (figure.n or 0) < MIN_GROUPS):
        return Figure.undefined(WITHHELD)
    value, low, high = (None if x is None else round(x, 3) for x in (figure.value, figure.low, figure.high))
    return replace(figure, value=value, low=low, high=high)


def veiled(result: GateResult, *, withhold: bool = False) -> GateResult:
    """The same decision with veiled figures. `withhold` hides them all, and the reasons that count items."""
    withhold |= 0 < result.n < MIN_GROUPS
    checks = {old: replace(old, figure=veiled_figure(old.figure, withhold=withhold)) for old in result.checks}
    reworded = {_explain(old): _explain(new) for old, new in checks.items()}
    reasons = tuple(reworded.get(reason, reason) for reason in result.reasons)
    if withhold:
        reasons = (
            f"With {result.n:,} rated items, its figures could give away single ratings, and are withheld.",
        )
    return replace(result, checks=tuple(checks.values()), reasons=reasons)


def drift(approved: GateResult, fresh: GateResult) -> Drift:
    """Drifted: a limit is clearly missed, or kappa has clearly fallen and the limits are not clearly met.

    No sign of drift needs enough items, and every estimate on the right side of its limit.
    """
    before = approved.checks[0].figure
    now = fresh.checks[0].figure if fresh.checks else Figure(None)
    fallen = False
    if before.value is not None and before.low is not None and now.value is not None and now.high is not None:
        fallen = before.value - now.value > hypot(before.value - before.low, now.high - now.value)
    if fresh.decision == "not_trusted" or (fallen and fresh.decision != "trusted"):
        return Drift("drifted", before, veiled(fresh))
    within = all(check.on_course for check in fresh.checks)
    enough = fresh.n >= MIN_GROUPS_TO_PASS and now.low is not None and fresh.more_ratings is not None
    return Drift("no_sign" if within and enough else "too_few", before, veiled(fresh))


def consistency(design: Design, scores: Scores) -> Figure:
    """The share of pairs with the same winner, or a tie, in both orders."""
    ab, ba = scores.orders or (np.empty(0), np.empty(0))
    both = np.flatnonzero(~np.isnan(ab + ba))
    if not len(both):
        return Figure.undefined("No pair was judged in both orders.", 0)
    return design.unweighted().share(both, np.sign(ab[both]) == np.sign(ba[both]))


def _checks(panel: Panel, scores: Scores, table: Crosstab, criteria: GateCriteria) -> tuple[Check, ...]:
    unrounded = Figure.undefined(BETWEEN_LEVELS) if scores.between_levels else None
    checks = [_check("kappa", unrounded or kappa(table, panel.headline), criteria.min_kappa)]
    if criteria.max_let_through is not None:
        let_through = unrounded or mistaken(panel, table, good=False)
        checks.append(_check("let_through", let_through, criteria.max_let_through))
    checks.append(_check("failures", failures(table.design, scores), criteria.max_failures))
    if criteria.min_consistency is not None and panel.pairs:
        checks.append(_check("consistency", consistency(table.design, scores), criteria.min_consistency))
    return tuple(checks)


def _check(name: CheckName, figure: Figure, limit: float) -> Check:
    is_floor = name in ("kappa", "consistency")
    result: CheckResult = "undecided"
    if figure.low is not None and figure.high is not None:
        if figure.low >= limit if is_floor else figure.high <= limit:
            result = "passed"
        elif figure.high < limit if is_floor else figure.low > limit:
            result = "failed"
    return Check(name, figure, limit, is_floor, result)


def _obstacles(panel: Panel, scores: Scores, criteria: GateCriteria) -> tuple[str, ...]:
    """What stands in the way of a pass however many more items are rated."""
    reasons = []
    if scores.between_levels:
        reasons.append(BETWEEN_LEVELS)
    if criteria.max_let_through is not None and panel.passing is None:
        reasons.append("Bad answers cannot be counted, because the criterion has no pass level. Give it one.")
    if criteria.min_consistency is not None and panel.pairs and not consistency(panel.design, scores).n:
        reasons.append("No pair was judged in both orders, so consistency is unknown. Run both orders.")
    # Otherwise a judge could pass by leaving the hard items out.
    item, unscored = panel.reference.item, ~scores.scored[panel.reference.item]
    missing = panel.design.share(item, unscored, panel.reference.amount)
    if missing.value is not None and missing.value > criteria.max_failures:
        reasons.append(
            f"The judge has no score for {distinct(item[unscored]):,} of the {missing.n:,} items that the "
            "experts scored. Run it on those, or find out why it leaves them out."
        )
    return tuple(reasons)


def _shortfalls(panel: Panel, table: Crosstab) -> dict[str, float]:
    """Where the sample is too thin for intervals to be relied on, and how many times larger it must be."""
    floors = [("independent items", table.item, MIN_GROUPS_TO_PASS)]
    if panel.passing is not None:
        floors.append(("independent bad answers", table.item[~panel.passing[table.row]], MIN_BAD_ANSWERS))
    return {
        f"A pass needs at least {floor} {what}, and the sample has {count}.": floor / max(count, 1)
        for what, item, floor in floors
        if (count := panel.design.groups(item)) < floor
    }


def _growth(open_checks: list[Check], looks: int) -> float:
    """How many times larger the sample must be for the next look probably to decide."""
    to_pass = [1.0]
    to_fail: list[float] = []
    for check in open_checks:
        value, low, high = check.figure.value, check.figure.low, check.figure.high
        if value is None or low is None or high is None:
            to_pass.append(2.0)
            continue
        error = (value - low if value > check.limit else high - value) / z_score(tail_at(looks))
        # An estimate right on the limit would ask for endless ratings, though the truth is seldom so close.
        margin = max(abs(value - check.limit), error / 2, 1e-9)
        growth = ((z_score(tail_at(looks + 1)) + z_score(1 - POWER)) * error / margin) ** 2
        (to_pass if (value > check.limit) == check.is_floor else to_fail).append(growth)
    return min(to_fail) if to_fail else max(to_pass)


def _explain(check: Check) -> str:
    title, figure = CHECK_TITLES[check.name], check.figure
    if figure.low is None:
        state = "cannot be decided yet" if check.result == "undecided" else f"has {check.result}"
        return f"{title} {state}. {figure.reason}"
    verdict = {
        "passed": "which meets",
        "failed": "which misses",
        "undecided": "too uncertain to compare with",
    }
    return f"{title}: {figure.text(check.style)}, {verdict[check.result]} the limit of {check.requirement}."
