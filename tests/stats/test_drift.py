"""Rechecks, and what a result on a sealed sample may show."""

import pytest

from reviewkit.domain.figures import Figure
from reviewkit.domain.gate import Check, GateResult
from reviewkit.stats.gate import _explain, combined, drift, veiled


def result(decision, value, low, high, n=50, more=40):
    check = Check("kappa", Figure(value, low, high, n), 0.6, True, "undecided")
    return GateResult(decision, more, (check,), (_explain(check),), n, 1, 0.96)


@pytest.mark.parametrize(
    ("fresh", "verdict"),
    [
        (result("undecided", 0.85, 0.58, 0.95), "no_sign"),
        (result("undecided", 0.62, 0.45, 0.75), "drifted"),  # fell 0.28, beyond hypot(0.08, 0.13)
        (result("trusted", 0.70, 0.65, 0.74, 900), "no_sign"),
        (result("undecided", 0.55, 0.10, 0.90), "too_few"),
        (result("undecided", 0.90, 0.40, 1.00, 15), "too_few"),
    ],
)
def test_drift_is_claimed_or_denied_only_on_evidence(fresh, verdict):
    assert drift(result("trusted", 0.9, 0.82, 0.95, 150), fresh).verdict == verdict


def test_a_slice_of_a_quarter_needs_four_times_its_own_further_items():
    whole, part = result("trusted", 0.8, 0.7, 0.9, 200, 0), result("undecided", 0.7, 0.5, 0.9, 50, 40)
    both = combined(whole, {"topic: a": part})
    assert (both.decision, both.more_ratings) == ("undecided", 160)


def test_a_figure_from_a_few_items_leaves_neither_in_a_check_nor_in_a_reason():
    few = Check("let_through", Figure(1 / 3, 0.05, 0.8, 3), 0.2, False, "undecided")
    shown = veiled(GateResult("undecided", 40, (few,), (_explain(few),), 50, 1, 0.96))
    assert shown.checks[0].figure.value is None and "33" not in str(shown) and "withheld" in shown.reasons[0]
