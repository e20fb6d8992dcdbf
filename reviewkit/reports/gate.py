"""The sign-off decision in plain words."""

import pandas as pd

from reviewkit.domain.gate import CHECK_TITLES, GateResult


def gate_finding(judge_name: str, result: GateResult) -> str:
    """The decision and the next step, as plain text. `result.reasons` has the grounds."""
    if result.decision == "trusted":
        return f"Trusted: on {result.n:,} rated items, {judge_name} clearly meets every limit."
    if result.decision == "not_trusted":
        return f"Not trusted: {judge_name} clearly misses a limit. Improve the judge rather than rate more."
    if result.more_ratings is None:
        return f"Undecided: these ratings cannot show whether {judge_name} meets the limits."
    return (
        f"Undecided: it is too early to tell whether {judge_name} meets the limits. "
        f"Rating about {result.more_ratings:,} more items would probably decide it."
    )


def checks_table(result: GateResult) -> pd.DataFrame:
    rows = [
        (CHECK_TITLES[c.name], c.requirement, c.figure.text(c.style), c.figure.n or 0, c.result.capitalize())
        for c in result.checks
    ]
    measured = f"Measured ({result.confidence * 100:.5g}% interval)"
    return pd.DataFrame(rows, columns=["Check", "Limit", measured, "n", "Result"])
