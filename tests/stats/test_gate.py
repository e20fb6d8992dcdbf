import numpy as np
import pandas as pd
import pytest

from reviewkit.domain.gate import GateCriteria
from reviewkit.domain.scale import PASS_FAIL, preference_scale
from reviewkit.stats.gate import decide, tail_at
from tests.stats.tables import FIVE, noisy, table


def gate(ratings, scale=PASS_FAIL, looks=1, random_sample=True, **criteria):
    criteria = GateCriteria(**{"min_kappa": 0.6, **criteria})
    return decide(ratings, scale, "judge", criteria, random_sample=random_sample, looks=looks)


def sample(n, accuracy, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 2, n)
    return table(a=truth, judge=noisy(truth, accuracy, rng))


@pytest.mark.parametrize(
    ("accuracy", "decision"), [(0.9, "trusted"), (0.62, "undecided"), (0.3, "not_trusted")]
)
def test_three_decisions(accuracy, decision):
    result = gate(sample(300, accuracy))
    assert result.decision == decision and result.reasons
    assert (result.more_ratings > 0) == (decision == "undecided")


@pytest.mark.parametrize("accuracy", [0.3, 1])
def test_ratings_of_unknown_origin_decide_nothing(accuracy):
    result = gate(sample(300, accuracy), random_sample=False)
    assert (result.decision, result.more_ratings) == ("undecided", None)


def test_picked_ratings_do_not_pass():
    judge = [0] * 100 + [1] * 2000
    assert "not a random sample" in gate(table(a=judge[:200], judge=judge)).reasons[0]


@pytest.mark.parametrize(
    ("levels", "reason"),
    [
        ([0, 1] * 14, "30 independent items"),
        ([0] * 9 + [1] * 200, "10 independent bad"),
        ([1] * 200, "the same"),
    ],
)
def test_perfect_agreement_on_thin_evidence_does_not_pass(levels, reason):
    result = gate(table(a=levels, judge=levels), min_kappa=0.2, max_failures=0.5)
    assert result.decision == "undecided" and result.more_ratings > 0
    assert reason in " ".join(result.reasons)


def test_bad_answers_let_through_can_fail_a_judge_with_a_good_kappa():
    ratings = table(a=[0] * 200 + [1] * 800, judge=[0] * 150 + [1] * 850)
    assert gate(ratings).decision == "trusted"
    assert gate(ratings, max_let_through=0.1).decision == "not_trusted"


def test_let_through_without_a_pass_level_never_passes():
    levels = [1, 2, 3, 4, 5] * 40
    result = gate(table(a=levels, judge=levels), FIVE, max_let_through=0.5)
    assert (result.decision, result.more_ratings) == ("undecided", None) and "pass level" in result.reasons[0]


@pytest.mark.parametrize(
    ("word", "decision"),
    [("failed", "not_trusted"), (9, "not_trusted"), (None, "undecided"), ("not_applicable", "undecided")],
)
def test_a_judge_cannot_pass_by_leaving_items_out(word, decision):
    assert gate(table(a=[0, 1] * 200, judge=[0, 1] * 160 + [word] * 80)).decision == decision


def test_looks_share_one_risk_and_widen_the_interval():
    assert sum(map(tail_at, range(1, 10_000))) == pytest.approx(0.025, abs=1e-5)
    ratings = sample(300, 0.72)
    results = [gate(ratings, looks=looks) for looks in (1, 2, 5, 50)]
    lows = [result.checks[0].figure.low for result in results]
    assert all(np.diff(lows) < 0)
    assert [gate(ratings, looks=looks, min_kappa=lows[0]).decision for looks in (1, 2)] == [
        "trusted",
        "undecided",
    ]


def test_the_ratings_asked_for_usually_decide():
    pilot = table(a=[0] * 50 + [1] * 50, judge=[0] * 43 + [1] * 7 + [0] * 7 + [1] * 43)  # kappa 0.72
    n = 100 + gate(pilot).more_ratings
    passed = [gate(sample(n, 0.72, seed), looks=2).decision == "trusted" for seed in range(40)]
    assert 0.65 <= np.mean(passed) < 1


def test_another_judge_in_the_table_changes_nothing():
    ratings = sample(300, 0.7)
    other = sample(300, 0.2, seed=1).query("kind == 'judge'").assign(rater="another")
    assert gate(pd.concat([other, ratings])) == gate(ratings)


def test_pairs_are_gated_on_the_combined_verdict_and_on_consistency():
    scale, winners = preference_scale(strength=False), [1, -1] * 200
    ab = table(a=winners, judge=winners).assign(order="AB")
    both = pd.concat([ab, table(judge=winners[:360] + [-w for w in winners[360:]]).assign(order="BA")])
    result = gate(both, scale, min_consistency=0.8)
    assert result.decision == "trusted"
    assert [check.figure.value for check in result.checks] == pytest.approx([0.45 / 0.55, 0, 0.9])
    assert gate(both, scale, min_consistency=0.95).decision == "not_trusted"
    assert gate(ab, scale, min_consistency=0.8).decision == "undecided"
