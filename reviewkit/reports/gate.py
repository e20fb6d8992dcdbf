"""The sign-off decision in plain words. Everything here is plain text."""

from collections.abc import Iterable, Sequence

import pandas as pd

from reviewkit.domain.figures import Figure
from reviewkit.domain.gate import CHECK_TITLES, WITHHELD, GateCriteria, GateResult
from reviewkit.domain.signoff import Approval, Drift, Evaluation, Limits, SliceLimit

DECISIONS = {"trusted": "Trusted", "not_trusted": "Not trusted", "undecided": "Undecided"}
UNSEALING = (
    "Exporting the ratings unseals the sample for good: anyone can then tune a judge to them, so it can "
    "support no further evaluation or approval. An approval already given stands."
)


def gate_finding(judge_name: str, result: GateResult) -> str:
    """The decision and the next step. `result.reasons` has the grounds."""
    if result.decision == "trusted":
        return f"Trusted: on {result.n:,} rated items, {judge_name} clearly meets every limit."
    if result.decision == "not_trusted":
        return f"Not trusted: {judge_name} clearly misses a limit. Improve the judge rather than rate more."
    if result.more_ratings is None:
        return f"Undecided: these ratings cannot show whether {judge_name} meets the limits."
    behind = any(check.on_course is False for check in result.checks)
    return (
        f"Undecided: it is too early to tell whether {judge_name} meets the limits. "
        f"Rating about {result.more_ratings:,} more items would probably decide it."
        + " So far it falls short of a limit, so improving the judge may save the experts' time."
        * behind
    )


def checks_table(result: GateResult) -> pd.DataFrame:
    rows = [
        (CHECK_TITLES[c.name], c.requirement, _text(c.figure, c.style), c.figure.n, c.result.capitalize())
        for c in result.checks
    ]
    measured = f"Measured ({result.confidence * 100:.5g}% interval)"
    return pd.DataFrame(rows, columns=["Check", "Limit", measured, "n", "Result"]).astype({"n": "Int64"})


def parts_table(evaluation: Evaluation) -> pd.DataFrame:
    """The checks of the whole sample, and then of each slice."""
    whole, *slices = evaluation.findings.parts
    if not slices:
        return checks_table(whole.result)
    tables = {
        part.slice or "All": checks_table(part.result) for part in (whole, *slices) if part.result.checks
    }
    return pd.concat(tables or {"All": checks_table(whole.result)}, names=["Items"]).reset_index("Items")


def supporting_table(evaluation: Evaluation) -> pd.DataFrame:
    rows = [
        (title, _text(figure, style), figure.n, f"{meaning} {figure.reason or ''}".strip())
        for title, figure, style, meaning in evaluation.findings.statistics
    ]
    columns = ["Statistic", "Value (95% interval)", "n", "Explanation"]
    return pd.DataFrame(rows, columns=columns).astype({"n": "Int64"})


def looks_table(evaluations: Iterable[Evaluation]) -> pd.DataFrame:
    rows = [
        (
            *(each.sample, each.look, each.criterion, each.judge, DECISIONS[each.result.decision]),
            *(each.result.n, f"{each.created_at:%d %b %Y}", each.author, limits_text(each.basis.limits)),
        )
        for each in evaluations
    ]
    columns = ["Sample", "Look", "Criterion", "Judge", "Decision", "Items", "Date", "By", "Limits"]
    return pd.DataFrame(rows, columns=columns)


def limits_text(limits: Limits) -> str:
    overall = limits.overall
    words = [*_limit_words(overall), f"failures at most {_percent(overall.max_failures)}"]
    if overall.min_consistency is not None:
        words.append(f"the same verdict in both orders at least {_percent(overall.min_consistency)}")
    slices = [f" In {each.name}, {', '.join(_limit_words(each))}." for each in limits.slices]
    return f"{', '.join(words).capitalize()}.{''.join(slices)}"


def moved_limits(limits: Limits, measure_id: str, evaluations: Sequence[Evaluation]) -> str:
    """A warning if these limits replaced others under which a result had been seen. Oldest first."""
    others = [each for each in evaluations if each.measure_id == measure_id and each.basis.limits != limits]
    if not others:
        return ""
    return (
        f"The limits were changed after a result had been seen. At look {others[0].look} on "
        f"“{others[0].sample}” they were: {limits_text(others[0].basis.limits)}"
    )


def approval_finding(approval: Approval) -> str:
    judge, criterion = approval.evaluation.judge, approval.evaluation.criterion
    who = f"{approval.author} on {approval.created_at:%d %b %Y}"
    own = " This is a self-approval: they also made the judge." * approval.own_judge
    if approval.out_of_date:
        given = f"Out of date: {judge} was approved for {criterion} by {who}, but that no longer holds."
        return " ".join([given, *approval.out_of_date]) + own
    return f"Approved: {judge} may stand in for the experts on {criterion}. Signed by {who}.{own}"


def drift_finding(drift: Drift) -> str:
    result = drift.result
    now = _text(result.checks[0].figure, ".3f") if result.checks else "undefined"
    figures = f"On {result.n:,} fresh items kappa is {now}, against {drift.before.text()} at the approval."
    if drift.verdict == "drifted":
        grounds = result.reasons if result.decision == "not_trusted" else ("That fall is more than chance.",)
        return " ".join(["Drifted.", figures, *grounds])
    if drift.verdict == "no_sign":
        return f"No sign of drift. {figures} A small sample shows only a large change."
    return (
        f"Too few items to tell. {figures} They neither show drift nor speak against it: recheck with more."
    )


def _limit_words(limits: GateCriteria | SliceLimit) -> list[str]:
    words = [f"kappa at least {limits.min_kappa:g}"]
    if limits.max_let_through is not None:
        words.append(f"bad answers let through at most {_percent(limits.max_let_through)}")
    return words


def _percent(share: float) -> str:
    return f"{share * 100:g}%"


def _text(figure: Figure, style: str) -> str:
    return "withheld" if figure.reason == WITHHELD else figure.text(style)
