import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ttest_rel

from reviewkit.domain.scale import PASS_FAIL, Scale
from reviewkit.stats.results import differences, pair_up, summaries
from tests.stats.tables import FIVE, LABELS


def scores(values, **columns):
    outcome = [said if isinstance(said, str) else "scored" for said in values]
    value = [np.nan if isinstance(said, str) else float(said) for said in values]
    own = {
        "question": range(len(value)),
        "group": range(len(value)),
        "system": "s",
        "stratum": "",
        "weight": 1.0,
    }
    return pd.DataFrame({**own, "outcome": outcome, "value": value, **columns})


def summary(values, scale=FIVE, **columns):
    return summaries(scores(values, **columns), scale)["s"]


def test_a_failed_or_missing_score_is_counted_and_never_a_zero():
    found = summary([1, "failed", "missing"], PASS_FAIL)
    assert (found.mean.value, found.mean.n, found.items) == (1, 1, 3)
    assert found.no_score == {"failed": 1, "missing": 1}
    assert found.histogram == {"Fail": 0, "Pass": 1, "No score: failed": 1, "No score: missing": 1}
    assert summary(["failed"] * 20).mean.value is None


def test_a_pass_rate_has_wilsons_interval_and_follows_the_scales_direction():
    found = summary([1] * 9 + [0] * 31, PASS_FAIL.changed(higher_is_better=False))
    wilson = binomtest(31, 40).proportion_ci(method="wilson")
    assert (found.pass_rate.low, found.pass_rate.high) == pytest.approx(tuple(wilson))
    assert found.mean.value == 9 / 40


def test_labels_have_shares_and_no_mean():
    found = summary([1, 1, 1, 3], LABELS)
    assert found.mean.value is None
    assert [share.value for share in found.shares.values()] == [0.75, 0, 0.25, 0, 0]


def test_scores_between_levels_are_binned_and_neither_pass_nor_fail():
    found = summary([0, 0.3, 0.35, 1], PASS_FAIL)
    assert {name: n for name, n in found.histogram.items() if n} == {
        "0 to 0.1": 1,
        "0.3 to 0.4": 2,
        "0.9 to 1": 1,
    }
    assert (found.mean.value, found.pass_rate.value) == (pytest.approx(0.4125), None)


def test_a_perfect_small_sample_does_not_prove_perfection():
    mean = summary([5] * 20).mean
    assert mean.low < mean.value == mean.high == 5


def test_intervals_cover_with_weights_and_groups():
    rng, hits = np.random.default_rng(0), 0
    rare = np.arange(120) < 60  # a tenth of the population, half of the sample
    for _ in range(200):
        shared = np.repeat(rng.integers(0, 3, 40), 3)
        values = np.where(rare, 1, 3) + shared
        mean = summary(values, group=np.arange(120) // 3, stratum=rare, weight=np.where(rare, 1.0, 9.0)).mean
        hits += mean.low <= 0.1 * 2 + 0.9 * 4 <= mean.high
    assert hits >= 182


def test_a_difference_is_paired_by_question():
    rng = np.random.default_rng(1)
    first = rng.integers(2, 9, 400)
    second = first + rng.choice([-1, 0, 1], 400, p=[0.2, 0.4, 0.4])
    pairs = pair_up(scores(first), scores(second).iloc[::-1], same_draw=True)
    [found] = differences(pairs, "m", Scale.of(range(11)))
    assert found.change.value == pytest.approx((second - first).mean())
    expected = tuple(ttest_rel(second, first).confidence_interval())
    assert (found.change.low, found.change.high) == pytest.approx(expected, abs=0.008)
    assert found.first.high > found.second.low  # the separate intervals overlap
    assert found.change.low > 0


def test_a_pair_of_two_draws_takes_both_weights():
    side = scores([1, 2], weight=[2.0, 3.0])
    assert pair_up(side, side, same_draw=True)["weight"].tolist() == [2, 3]
    assert pair_up(side, side.set_axis([7, 8]), same_draw=True)["weight"].tolist() == [4, 9]


def test_labels_are_compared_share_by_share():
    found = differences(pair_up(scores([1, 1]), scores([1, 2]), same_draw=True), "m", LABELS)
    assert [each.change.value for each in found] == [-0.5, 0.5, 0, 0, 0]
