import json
import warnings
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.gate import GateCriteria
from reviewkit.reports.bias import position_finding
from reviewkit.reports.pairwise import EXPERTS, judge_finding, sources, statistics_table, systems_finding
from reviewkit.stats.gate import decide
from reviewkit.stats.pairwise import Pairs
from tests.stats.pairs import FIVE_POINT, THREE, report, tournament, verdicts


def test_a_judge_that_always_picks_the_first_gives_only_ties():
    judge = report(ab=[1] * 20, ba=[-1] * 20).judges["judge"]
    [match] = judge.preferences.win_rates
    assert (match.system, match.wins, match.ties, match.losses, match.rate.value) == ("new", 0, 20, 0, 0.5)
    assert (match.shown_first.value, match.shown_second.value) == (1, 0)
    assert (judge.consistency.value, judge.first_slot_rate.value, judge.first_both) == (0, 1, 20)
    assert judge.position_p == pytest.approx(binomtest(20, 20).pvalue)
    assert "would have won 100% if shown first and 0% if shown second" in judge_finding("It", judge)


def test_flips_in_both_directions_are_noise_but_wins_that_turn_into_ties_are_bias():
    noisy = report(ab=[1, -1] * 20, ba=[-1, 1] * 20).judges["judge"]
    assert (noisy.position_p, position_finding(noisy).status) == (1, "not_found")
    half_hearted = report(ab=[0, -1] * 20, ba=[1, 0] * 20).judges["judge"]
    assert half_hearted.position_p == 1
    assert "favours the answer shown second" in position_finding(half_hearted).sentence


def test_failed_and_missing_orders_are_counted_and_never_become_ties():
    ab, ba = [1, 1, "failed", 1, None, "not_applicable", None], [1, "failed", None, None, -1, 1, None]
    judge = report(ab=ab, ba=ba, expert=[1] * 7).judges["judge"]
    assert judge.left_out == {"failed": 2, "not_applicable": 1, "not_judged": 1, "one_order": 2}
    [match] = judge.preferences.win_rates
    assert (judge.n, judge.accuracy.n, match.ties, match.losses) == (1, 1, 0, 1)


def test_a_judge_whose_every_call_failed_has_no_figures():
    found = report(ab=["failed"] * 3, ba=["failed"] * 3, expert=[1, 0, -1])
    judge = found.judges["judge"]
    assert set(statistics_table(judge, found)["Value"]) == {"undefined"}
    assert (
        judge_finding("It", judge)
        == "It has no usable verdict yet. Left out: 3 pairs where the judge failed."
    )


def test_one_order_only_gets_its_agreement_and_is_unchecked_for_position():
    judge = report(ba=[1, 1, -1, 0], expert=[1, -1, -1, 0]).judges["judge"]
    assert (judge.accuracy.value, judge.position_checked, judge.position_p) == (0.75, False, None)
    assert judge.consistency.value is judge.first_slot_rate.value is None
    assert judge.preferences.win_rates[0].shown_first is None
    assert "unchecked for position" in judge_finding("It", judge)


def test_five_point_verdicts_keep_the_weaker_strength():
    ab, ba, expert = [2, 2, -2, -1, 2, 0], [2, 1, -2, -2, -2, 1], [2, 2, -1, -1, 0, 1]
    judge = report(ab=ab, ba=ba, expert=expert, scale=FIVE_POINT).judges["judge"]
    combined = [2, 1, -2, -1, 0, 0]
    assert (judge.consistency.value, judge.accuracy.value) == pytest.approx((4 / 6, 5 / 6))
    assert judge.kappa.value == pytest.approx(cohen_kappa_score(np.sign(expert), np.sign(combined)))
    quadratic = cohen_kappa_score(expert, combined, labels=range(-2, 3), weights="quadratic")
    assert judge.kappa_quadratic.value == pytest.approx(quadratic)


def test_win_rates_follow_the_systems_whichever_side_they_are_on():
    found = tournament(
        ("x", "y", 1, 6), ("y", "x", -1, 3), ("y", "x", 0, 1), ("z", "x", 1, 4), ("", "", 1, 9)
    )
    rates = {(m.system, m.opponent): (m.wins, m.ties, m.losses, m.rate.value) for m in found.win_rates}
    assert rates == {("x", "y"): (9, 1, 0, 0.95), ("x", "z"): (0, 0, 4, 0)}


def test_weights_apply_to_a_judge_only_if_it_saw_just_the_sample():
    chance = {"inclusion_probability": [1.0] * 10 + [0.25] * 10 + [np.nan] * 30}
    said = [-1] * 10 + [1] * 40
    for judged in (20, 50):
        found = report(chance, ab=said[:judged], ba=said[:judged], expert=said[:20])
        for preferences in (found.experts, found.judges["judge"].preferences):
            assert preferences.win_rates[0].rate.value == pytest.approx(10 / 50)


def test_copies_of_a_question_do_not_narrow_the_interval():
    said = np.repeat([1, -1] * 15, 10)
    alone, grouped = (
        report(per_pair, expert=said).experts.win_rates[0].rate
        for per_pair in (None, {"group": (np.arange(300) // 10).astype(str)})
    )
    assert (grouped.high - grouped.low) / (alone.high - alone.low) == pytest.approx(10**0.5, rel=0.15)


def test_the_ranking_is_the_bradley_terry_fit_with_ties_as_half():
    games = [
        ("a", "b", 1, 14),
        ("a", "b", -1, 5),
        ("b", "c", 1, 9),
        ("c", "b", 0, 6),
        ("c", "a", 1, 2),
        ("a", "c", 1, 9),
    ]
    rows = [
        (a, b, won, n * (1 + (value if won else -value)) / 2) for a, b, value, n in games for won in (0, 1)
    ]
    x = [[(name == a) - (name == b) for name in "abc"] for a, b, *_ in rows]
    fit = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-10).fit(
        x, [r[2] for r in rows], [r[3] for r in rows]
    )
    ranking = tournament(*games).ranking
    assert list(ranking) == list("abc")
    assert [f.value for f in ranking.values()] == pytest.approx(
        expit(fit.coef_[0] - fit.coef_.mean()), abs=1e-5
    )


def test_an_unbeaten_system_comes_first_without_a_number():
    found = tournament(("z", "a", 1, 12), ("a", "b", 1, 9), ("a", "b", -1, 3), ("b", "last", 1, 5))
    assert list(found.ranking) == ["z", "a", "b", "last"]
    assert [figure.value is None for figure in found.ranking.values()] == [True, False, False, True]
    assert "z won every pair against the rest" in systems_finding(EXPERTS, found)


def test_systems_that_never_met_are_not_ranked():
    found = tournament(("a", "b", 1, 8), ("a", "b", -1, 4), ("c", "d", 0, 12))
    assert {figure.value for figure in found.ranking.values()} == {None}
    assert "no ranking" in (sentence := systems_finding(EXPERTS, found))
    assert "a, b; c, d" in sentence


def test_too_many_systems_are_refused():
    with pytest.raises(ReviewkitError, match="102 systems"):
        tournament(*[("base", f"s{n}", 1, 1) for n in range(101)])


def test_intervals_cover_the_truth():
    rng, strength = np.random.default_rng(0), np.array([0.9, 0, -0.9])
    a, b = np.repeat([0, 0, 1], 30), np.repeat([1, 2, 2], 30)
    covered = []
    for _ in range(100):
        said = np.where(rng.random(90) < expit(strength[a] - strength[b]), 1, -1)
        found = report({"system_a": a.astype(str), "system_b": b.astype(str)}, expert=said).experts
        rank, rate = found.ranking["0"], found.win_rates[1].rate
        covered.append(
            (rank.low is None or rank.low <= expit(0.9) <= rank.high, rate.low <= expit(1.8) <= rate.high)
        )
    assert (np.mean(covered, axis=0) >= 0.9).all()


def test_the_gate_can_decide_on_combined_verdicts():
    truth = [1, -1, 0] * 60
    table = verdicts(ab=truth, ba=[-1, "failed", None, *truth[3:]], expert=truth)
    combined, consistency = Pairs(table, THREE).combined()
    first = combined[combined["kind"] == "judge"].sort_values("subject").head(4)
    assert first["outcome"].tolist() == ["scored", "failed", "skipped", "scored"]
    assert first["reason"].tolist() == ["order_inconsistent", "", "one_order", ""]
    assert first["value"].dropna().tolist() == [0, 1]
    assert consistency["judge"].value == pytest.approx(177 / 178)
    assert (
        decide(combined, THREE, "judge", GateCriteria(min_kappa=0.8), random_sample=True).decision
        == "trusted"
    )


SAID = st.sampled_from([-2, -1, 0, 1, 2, 7, "failed", "skipped", "not_applicable", None])
PAIR = st.tuples(
    SAID,
    SAID,
    SAID,
    SAID,
    *[st.sampled_from(["", "x", "y", "z"])] * 2,
    *[st.sampled_from([np.nan, 0, 5, 90])] * 2,
)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(PAIR, min_size=1, max_size=25).filter(lambda pairs: None not in pairs[0][:3]))
def test_any_verdicts_give_figures_or_reasons_and_swapping_every_pair_changes_no_win_rate(pairs):
    ab, ba, r1, r2, a, b, length_a, length_b = zip(*pairs, strict=True)
    answers = {"length_a": length_a, "length_b": length_b, "model_a": "gpt-4"}
    table = verdicts({"system_a": a, "system_b": b}, ab, ba, r1=r1, r2=r2)
    with warnings.catch_warnings(action="error"):
        found = Pairs(table, FIVE_POINT, pd.DataFrame(answers)).report({"judge": "gpt-5"})
    judge = found.judges["judge"]
    json.dumps(asdict(found), allow_nan=False)
    assert "None" not in judge_finding("It", judge) + statistics_table(judge, found).to_csv()
    assert all(systems_finding(*each) for each in sources(found, "judge").items())
    swapped = table.assign(
        system_a=table["system_b"],
        system_b=table["system_a"],
        value=-table["value"],
        order=table["order"].str[::-1],
    )
    if found.systems != ("A", "B"):
        again = Pairs(swapped, FIVE_POINT).report().judges["judge"]
        assert [(m.system, m.wins, m.losses) for m in again.preferences.win_rates] == [
            (m.system, m.wins, m.losses) for m in judge.preferences.win_rates
        ]
        assert (again.first_both, again.second_both) == (judge.first_both, judge.second_both)
