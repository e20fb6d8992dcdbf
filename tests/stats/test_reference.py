"""The product's own functions against values from independent libraries."""

import json

import numpy as np
import pytest

from reviewkit.domain.scale import PASS_FAIL, preference_scale
from reviewkit.stats.agreement import agreement
from reviewkit.stats.compare import compare_judges
from reviewkit.stats.remap import remapping
from tests.stats.tables import FIVE, LABELS, reference, table

SAME_NAME = ("exact", "within_one", "kappa", "kappa_linear", "kappa_quadratic", "spearman", "kendall_tau_b")
JUDGE = {name: name for name in (*SAME_NAME, "gwet_ac1")}
JUDGE |= {"gwet_ac2": "gwet_ac2_quadratic", "leniency": "mean_judge_minus_human"}
HUMANS = {name: name for name in ("alpha_nominal", "alpha_interval", "gwet_ac1")}
HUMANS |= {"alpha": "alpha_ordinal", "gwet_ac2": "gwet_ac2_quadratic"}


def close(value):
    return pytest.approx(value, abs=1e-6)


def check(result, expected, names):
    found = {key: getattr(result, name).value for name, key in names.items() if key in expected}
    assert found
    assert found == close({key: expected[key] for key in found})


def check_alt_test(result, expected):
    for name, values in expected["judges"].items():
        found = result.judges[name].alt_test
        assert found.winning_rate == close(values["winning_rate"])
        assert found.advantage_probability == close(values["advantage_probability"])
        assert found.p_values == close(values["p_values"])


def check_ceiling(result, expected):
    for name, values in expected["ceiling"].items():
        check(result.judges[name].ceiling, values, {key: key for key in values})


def test_nq301(shared):
    ratings, expected = reference(shared, "nq301")
    result = agreement(ratings, PASS_FAIL)
    check(result.humans, expected["humans"], HUMANS)
    check_ceiling(result, expected)
    check_alt_test(result, expected["alt_test"])
    assert result.humans.disputed == expected["humans"]["disagreements"]
    assert result.judges["gpt-4"].left_out == {"not_judged": 3}
    for name, values in expected["vs_consensus"].items():
        judge = result.judges[name]
        check(judge, values, JUDGE)
        assert (judge.n, np.array(judge.confusion).tolist()) == (values["n"], values["confusion"])
        assert [1 - judge.let_through.high, 1 - judge.let_through.low] == close(values["tnr_wilson"])
        assert [1 - judge.good_rejected.high, 1 - judge.good_rejected.low] == close(values["tpr_wilson"])


def test_nq301_with_disputes_split(shared):
    ratings, _ = reference(shared, "nq301")
    result = agreement(ratings[~ratings["adjudicator"]], PASS_FAIL)
    assert round(result.judges["gpt-4"].kappa.value, 3) == 0.634


def test_nq301_corrected_pass_rate(shared):
    ratings, expected = reference(shared, "nq301")
    expected = expected["corrected_pass_rate"]
    sampled = ratings[(ratings["kind"] == "judge") | ratings["item_id"].str.endswith("0")]
    mean = agreement(sampled, PASS_FAIL, random_sample=True).judges["gpt-4"].corrected_mean
    assert (mean.value, mean.n) == (close(expected["ppi_estimate"]), expected["n"])
    assert [mean.low, mean.high] == pytest.approx(expected["ppi_interval"], abs=0.004)  # ours is Wilson's


def test_nq301_two_judges(shared):
    ratings, expected = reference(shared, "nq301")
    found = compare_judges(ratings, PASS_FAIL, "text-davinci-003", ["gpt-4"])["gpt-4"]
    assert [found.n, len(found.fixed), len(found.broken), found.p] == close(
        [*expected["two_judges"].values()]
    )
    assert found.kappa_gain.low < 0 < found.kappa_gain.value < found.kappa_gain.high


@pytest.mark.parametrize("metric", ["coherence", "consistency", "fluency", "relevance"])
def test_summeval(shared, metric):
    ratings, expected = reference(shared, "summeval")
    result, expected = agreement(ratings[ratings["metric"] == metric], FIVE), expected["metrics"][metric]
    check(result.humans, expected["humans"], HUMANS)
    check_ceiling(result, expected)
    check_alt_test(result, expected["alt_test"])
    for name, values in expected["vs_consensus"].items():
        check(result.judges[name], values, JUDGE)


def test_summeval_pooled_alt_test(shared):
    ratings, expected = reference(shared, "summeval")
    pooled = ratings.assign(subject=ratings["item_id"] + ratings["metric"])
    check_alt_test(agreement(pooled, FIVE), expected["alt_test_pooled"])


def test_summeval_remapping_helps_one_metric_and_hurts_another(shared):
    ratings, _ = reference(shared, "summeval")
    helped, hurt = (
        remapping(ratings[ratings["metric"] == m], FIVE, "gpt-4o") for m in ("consistency", "coherence")
    )
    assert [helped.before.value, helped.after.value] == pytest.approx([0.47, 0.69], abs=0.03)
    assert hurt.gain.high < 0 < helped.gain.low


def test_cebab_stars(shared):
    ratings, expected = reference(shared, "cebab_stars")
    result, stars = agreement(ratings, FIVE, epsilon=0.1), expected["metrics"]["stars"]
    check(result.humans, stars["humans"], HUMANS)
    check_ceiling(result, stars)
    check_alt_test(result, expected["alt_test_pooled"])
    for name, values in stars["vs_consensus"].items():
        check(result.judges[name], values, {"kappa_quadratic": "kappa_quadratic_split_median"})


def test_mtbench(shared):
    ratings, expected = reference(shared, "mtbench")
    result = agreement(ratings, preference_scale(strength=False))
    check(result.humans, expected["humans"], HUMANS)
    check_alt_test(result, expected["alt_test"])
    for name, values in expected["judges"].items():
        check(result.judges[name], values, {"exact": "exact_vs_consensus", "kappa": "kappa_vs_consensus"})


def test_textbook(shared):
    book = json.loads((shared / "reference/textbook/expected.json").read_text())
    ratings = table(
        **dict(zip("abcd", zip(*book["krippendorff"]["items_by_raters"], strict=True), strict=True))
    )
    humans, alphas = agreement(ratings, FIVE).humans, book["krippendorff"]["computed"]
    check(humans, alphas, {"alpha": "ordinal", "alpha_nominal": "nominal", "alpha_interval": "interval"})
    check(agreement(ratings, LABELS).humans, alphas, {"alpha": "nominal"})
    gwet = {name: values["coefficient_value"] for name, values in book["gwet"]["computed"].items()}
    check(humans, gwet, {"gwet_ac1": "identity", "gwet_ac2": "quadratic"})

    for case in (*book["kappa_paradox"]["cases"], book["gwet_paradox"]):
        human, judge = np.divmod(np.repeat(range(4), np.ravel(case["table"])), 2)
        check(agreement(table(a=human, judge=judge), PASS_FAIL).judges["judge"], case["computed"], JUDGE)
    unused = book["unused_levels"]
    result = agreement(table(a=unused["a"], judge=unused["b"]), FIVE).judges["judge"]
    check(result, unused["computed"], {"kappa_quadratic": "quadratic_kappa_whole_scale"})
