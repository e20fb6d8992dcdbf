from dataclasses import asdict
from math import isfinite

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import cohen_kappa_score

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.gate import GateCriteria
from reviewkit.domain.scale import PASS_FAIL, Scale
from reviewkit.reports.agreement import finding, statistics_table
from reviewkit.stats.agreement import agreement
from reviewkit.stats.consensus import consensus
from reviewkit.stats.crosstab import Crosstab, kappa
from reviewkit.stats.gate import decide
from reviewkit.stats.remap import apply_cutoffs
from tests.stats.tables import FIVE, LABELS, noisy, table


def judged(scale, per_item=None, **raters):
    return agreement(table(per_item, **raters), scale).judges["judge"]


def width(figure):
    return figure.high - figure.low


def panel_of(n, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(1, 6, n)
    return {name: noisy(truth, 0.8, rng, FIVE.values) for name in ("a", "b", "judge")}


def test_kappa_counts_levels_that_nobody_used():
    assert round(judged(FIVE, a=[1, 2, 5, 5], judge=[2, 1, 5, 2]).kappa_quadratic.value, 3) == 0.542


def test_identical_constant_ratings_are_undefined():
    result = agreement(table(a=[5] * 40, b=[5] * 40, judge=[5] * 40), FIVE)
    judge = result.judges["judge"]
    for figure in (judge.kappa_quadratic, judge.spearman, judge.ceiling.gap, result.humans.alpha):
        assert figure.value is None and figure.reason
    assert judge.exact.value == 1 and judge.exact.low < 1


def test_a_judge_that_passes_everything_lets_every_bad_answer_through():
    result = judged(PASS_FAIL, a=[1] * 9 + [0], judge=[1] * 10)
    assert (result.exact.value, result.kappa.value, result.let_through.value) == (0.9, 0, 1)
    assert result.spearman.value is None


def test_experts_who_used_one_level_give_no_interval():
    result = judged(PASS_FAIL, a=[1] * 40, judge=[1, 0] * 20)
    assert (result.kappa.value, result.kappa.low, result.let_through.value) == (0, None, None)


@pytest.mark.parametrize(
    ("fails", "passes", "low"), [(5, 5, 0.43), (15, 15, 0.77), (3, 27, 0.47), (10, 90, 0.81)]
)
def test_perfect_agreement_keeps_an_honest_lower_bound(fails, passes, low):
    levels = np.repeat([0, 1], [fails, passes])
    figure = kappa(Crosstab.of(levels, levels, 2))
    assert (figure.value, figure.low, figure.high) == (1, pytest.approx(low, abs=0.04), 1)


def test_nearly_perfect_agreement_is_not_ruled_out():
    human = np.arange(0, 101, 2)
    figure = judged(
        Scale.of(range(101)), a=human, judge=(human + np.resize([6, -6], 51)).clip(0, 100)
    ).kappa_quadratic
    assert figure.low < 0.9 and figure.value + 0.005 < figure.high <= 1


def test_no_interval_below_ten_groups():
    result = judged(FIVE, {"group": np.repeat(list("abcdefghi"), 10)}, **panel_of(90))
    assert result.groups == 9
    assert result.kappa.value > 0 and result.kappa.low is None and result.exact.low is None


def test_every_item_left_out_has_one_reason():
    ratings = table(
        a=[1, 1, 1, 1, 1, 1, 1, "not_applicable", "skipped", None],
        judge=[1, "failed", "failed", 9, "not_applicable", "skipped", None, 2, 2, 2],
    )
    ratings.loc[(ratings["item_id"] == 2) & (ratings["kind"] == "judge"), "reason"] = "off_scale"
    result = agreement(ratings, FIVE)
    judge = result.judges["judge"]
    once = dict.fromkeys(("failed", "not_applicable", "skipped", "not_judged", "human_not_applicable"), 1)
    assert (judge.n, judge.left_out) == (1, {**once, "off_scale": 2, "no_human_score": 2})
    assert (judge.failures.value, judge.applicability.value) == pytest.approx((3 / 8, 1 / 3))
    assert result.humans.left_out == {"not_applicable": 1, "skipped": 1}


def test_direction_decides_what_is_lenient_and_what_is_bad():
    harm = Scale.of(range(1, 6)).changed(higher_is_better=False, pass_from=2)
    result = judged(harm, a=[1, 3, 4, 5], judge=[1, 2, 3, 4])
    assert (result.leniency.value, result.let_through.value, result.good_rejected.value) == (0.75, 1 / 3, 0)


def test_labels_have_no_ordered_statistics():
    result = judged(LABELS, a=[1, 2, 3, 3], judge=[1, 2, 3, 2.5])
    assert (result.headline, result.kappa.value, result.left_out) == ("kappa", 1, {"off_scale": 1})
    assert {result.kappa_quadratic.value, result.spearman.value, result.leniency.value} == {None}


def test_scores_between_levels_are_ranked_unrounded_until_cut():
    rng = np.random.default_rng(0)
    human = rng.integers(0, 2, 500)
    score = 0.3 * human + 0.7 * rng.random(500)
    ratings = table(a=human, judge=score)
    result = agreement(ratings, PASS_FAIL).judges["judge"]
    assert result.spearman.value == pytest.approx(spearmanr(human, score).statistic)
    assert result.kendall_tau_b.value == pytest.approx(kendalltau(human, score).statistic)
    assert result.confusion is None and result.kappa.value is None and "cut-offs" in result.kappa.reason

    cut = agreement(apply_cutoffs(ratings, PASS_FAIL, "judge", [0.5]), PASS_FAIL).judges["judge"]
    assert cut.kappa.value == pytest.approx(cohen_kappa_score(human, score >= 0.5))
    with pytest.raises(ReviewkitError, match="4 cut-offs"):
        apply_cutoffs(ratings, FIVE, "judge", [0.5])


def test_intervals_on_a_fine_scale_match_a_plain_bootstrap():
    rng = np.random.default_rng(0)
    human = rng.integers(0, 101, 2000)
    judge = (human + rng.normal(0, 20, 2000)).clip(0, 100).round()
    result = judged(Scale.of(range(101)), a=human, judge=judge)
    for figure, statistic in ((result.spearman, spearmanr), (result.kendall_tau_b, kendalltau)):
        draws = [statistic(human[i], judge[i]).statistic for i in rng.integers(0, 2000, (300, 2000))]
        assert figure.value == pytest.approx(statistic(human, judge).statistic)
        assert width(figure) == pytest.approx(3.92 * np.std(draws), rel=0.2)


def test_row_order_names_and_column_types_change_nothing():
    n = 900
    design = {"group": (np.arange(n) // 2).astype(str), "stratum": (np.arange(n) // 300).astype(str)}
    ratings = table(design | {"inclusion_probability": 0.1 + np.arange(n) // 300 / 10}, **panel_of(n))
    other = ratings.sample(frac=1, random_state=0).assign(
        subject=lambda rows: "s" + rows["subject"].astype(str)
    )
    other = other.astype(
        dict.fromkeys(("subject", "rater", "kind", "outcome", "group", "stratum"), "category")
    )
    assert agreement(other, FIVE) == agreement(ratings, FIVE)


def test_equal_probabilities_are_no_weights_and_a_mixture_is_no_sample():
    raters = panel_of(50)
    plain = agreement(table(**raters), FIVE, random_sample=True)
    assert agreement(table({"inclusion_probability": [0.3] * 50}, **raters), FIVE) == plain
    mixed = table({"inclusion_probability": [0.1, 0.5] * 24 + [np.nan] * 2}, **raters)
    result = agreement(mixed, FIVE, random_sample=True)
    assert not result.probability_sample
    assert result.judges["judge"].kappa.value == pytest.approx(plain.judges["judge"].kappa.value)


def test_weights_match_scikit_learn():
    raters, chance = panel_of(200), np.tile([0.1, 0.8], 100)
    result = judged(FIVE, {"inclusion_probability": chance}, a=raters["a"], judge=raters["judge"])
    expected = cohen_kappa_score(raters["a"], raters["judge"], weights="linear", sample_weight=1 / chance)
    assert result.kappa_linear.value == pytest.approx(expected)
    assert result.exact.value == pytest.approx(np.average(raters["a"] == raters["judge"], weights=1 / chance))


def test_a_thinly_sampled_stratum_may_hide_bad_answers():
    levels = np.repeat([0, 1], 40)
    even = judged(PASS_FAIL, a=levels, judge=levels).let_through
    thin = judged(
        PASS_FAIL, {"inclusion_probability": np.repeat([1, 0.1], 40)}, a=levels, judge=levels
    ).let_through
    assert even.high < 0.1 and thin.high > 0.4


@pytest.mark.parametrize("n", [200, 3000])
def test_copies_within_a_group_add_no_evidence(n):
    raters = panel_of(n)
    copies = {name: values.repeat(5) for name, values in raters.items()}
    once, copied = (
        judged(FIVE, **raters),
        judged(FIVE, {"group": np.arange(n).repeat(5).astype(str)}, **copies),
    )
    for name in ("kappa_quadratic", "exact", "spearman", "leniency"):
        assert width(getattr(copied, name)) == pytest.approx(width(getattr(once, name)), rel=0.2)


def test_the_ceilings_interval_matches_its_spread_over_samples():
    gaps = [judged(FIVE, **panel_of(200, seed)).ceiling.gap for seed in range(60)]
    assert np.mean([width(gap) for gap in gaps]) == pytest.approx(
        3.92 * np.std([g.value for g in gaps]), rel=0.2
    )


def test_a_rater_cannot_count_twice():
    with pytest.raises(ReviewkitError, match="two ratings"):
        agreement(table(a=[1, 2], b=[1, 2]).assign(rater="a"), FIVE)


def numbers(value):
    if isinstance(value, dict | tuple):
        return [x for part in (value.values() if isinstance(value, dict) else value) for x in numbers(part)]
    return [value] if isinstance(value, float) else []


WORDS = st.sampled_from([1, 1, 2, 5, 5, None, "not_applicable", "skipped"])
SCORES = st.one_of(WORDS, WORDS, st.sampled_from(["failed", 7, 1.5]))


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    rows=st.lists(st.tuples(WORDS, WORDS, WORDS, SCORES, SCORES), max_size=6),
    copies=st.sampled_from([1, 16]),
    scale=st.sampled_from([Scale.of(range(1, 6), 3), LABELS, Scale.of([1, 2]), Scale.of(range(20))]),
    weighted=st.booleans(),
)
def test_any_table_gives_finite_figures_or_reasons(rows, copies, scale, weighted):
    rows = rows * copies
    raters = dict(zip(("a", "b", "adjudicator", "judge", "judge 2"), zip(*rows, strict=True), strict=False))
    design = {
        "inclusion_probability": np.resize([0.2, 1, 1], len(rows)),
        "stratum": np.resize(["x", "y"], len(rows)),
    }
    ratings = table(design if weighted and rows else None, **raters)
    result = agreement(ratings, scale, random_sample=True)
    gate = decide(
        ratings, scale, "judge", GateCriteria(min_kappa=0.5, max_let_through=0.2), random_sample=True
    )
    assert all(map(isfinite, numbers(asdict(result)) + numbers(asdict(gate))))
    assert (consensus(ratings, scale).groupby("subject")["share"].sum() == 1).all()
    for name, judge in result.judges.items():
        assert "None" not in finding(name, judge, result)
        assert not statistics_table(judge, result)["Value"].str.contains("nan").any()
