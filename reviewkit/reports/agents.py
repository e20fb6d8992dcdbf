"""Findings about agents, as sentences and rows."""

from collections.abc import Iterable
from typing import Any

from reviewkit.domain.agentcore import Average, BatchResult, Evaluator
from reviewkit.domain.figures import Figure
from reviewkit.domain.trajectory import Trajectory

RULE_TITLES = {"exact": "Exact order", "in_order": "In order", "any_order": "Any order"}
TWO_AVERAGES = (
    "AWS returns only an average for each batch, so there is no interval, and no telling a real change from "
    "chance. The windows also hold different conversations: the users may have changed, and not the agent. "
    "Failed evaluations are in neither average. To compare two agents, give both the same questions and "
    "import their traces."
)
_ABSENT = Average(None, 0, 0)


def trajectory_finding(system: str, rates: dict[str, Figure]) -> str:
    exact, any_order = rates["exact"], rates["any_order"]
    assert exact.value is not None and any_order.value is not None
    interval = "" if exact.low is None else f" (95% interval {exact.interval('.0%')})"
    return (
        f"{system} called exactly the expected tools in {exact.value:.0%} of {exact.n:,} cases{interval}, "
        f"and left out an expected tool in {1 - any_order.value:.0%}."
    )


def trajectory_rows(trajectories: Iterable[Trajectory]) -> list[dict[str, Any]]:
    names = ("id", "system", "expected", "called", *RULE_TITLES, "difference")
    return [{name: getattr(each, name) for name in names} for each in trajectories]


def evaluator_rows(evaluators: Iterable[Evaluator]) -> list[dict[str, Any]]:
    return [
        {name: getattr(x, name) for name in ("name", "id", "level", "status", "locked")} for x in evaluators
    ]


def changed(id: str, cloned: bool) -> str:
    if not cloned:
        return f"Changed {id}."
    return (
        f"That evaluator is locked, so the change is in a clone: {id}. "
        "Online configurations still use the original."
    )


def batch_notes(*batches: BatchResult) -> list[str]:
    states = (
        f"{x.name}{f' ({x.window})' if x.window else ''}: {x.status.lower().replace('_', ' ')}."
        for x in batches
    )
    return [" ".join([state, *batch.errors]) for state, batch in zip(states, batches, strict=True)]


def batch_rows(before: BatchResult, after: BatchResult) -> list[dict[str, Any]]:
    """There is a difference only once both batches are complete and have scores."""
    rows = []
    for name in before.averages | after.averages:
        a, b = before.averages.get(name, _ABSENT), after.averages.get(name, _ABSENT)
        ready = before.complete and after.complete
        difference = (
            round(b.score - a.score, 6) if ready and a.score is not None and b.score is not None else None
        )
        counts = {
            "scored_before": a.scored,
            "scored_after": b.scored,
            "failed_before": a.failed,
            "failed_after": b.failed,
        }
        rows.append(
            {"evaluator": name, "before": a.score, "after": b.score, "difference": difference, **counts}
        )
    return rows
