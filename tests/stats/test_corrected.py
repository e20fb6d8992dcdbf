import numpy as np
import pytest

from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import PASS_FAIL
from reviewkit.stats.corrected import corrected_mean, ratings_needed, system_difference
from tests.stats.tables import noisy, table

N = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def truth(rng):
    return (rng.random(N) < 0.7).astype(int)


def only(words, rated):
    return [word if keep else None for word, keep in zip(words, rated, strict=True)]


def estimate(**raters):
    return corrected_mean(table(**raters), PASS_FAIL, random_sample=True)


def test_a_good_judge_saves_ratings_and_its_bias_is_removed(truth, rng):
    lenient = np.maximum(truth, rng.random(N) < 0.3)
    result = estimate(a=truth[:400], judge=lenient)
    assert result.mean.low < truth.mean() < result.mean.high < lenient.mean()
    assert result.pass_rate == result.mean and result.items == N and result.ratings_saved > 300


def test_a_useless_judge_does_no_harm(truth, rng):
    for judge in (rng.integers(0, 2, N), np.ones(N)):
        result = estimate(a=truth[:400], judge=judge)
        assert result.mean.value == pytest.approx(truth[:400].mean(), abs=0.005) and result.ratings_saved < 10


def test_two_judges_are_used_together_where_that_helps(truth, rng):
    one, other = noisy(truth, 0.7, rng), noisy(truth, 0.7, rng)
    both = estimate(a=truth[:400], judge=one, judge2=other)
    assert both.judges == ("judge", "judge2")
    assert both.ratings_saved > estimate(a=truth[:400], judge=one).ratings_saved


def test_ratings_of_unknown_origin_or_plainly_picked_give_no_estimate(truth, rng):
    judge = noisy(truth, 0.8, rng)
    unknown = corrected_mean(table(a=truth[:400], judge=judge), PASS_FAIL).mean
    picked = estimate(a=only(truth, (judge == 0) & (np.arange(N) < 200)), judge=judge).mean
    assert unknown.value is None and "not known" in unknown.reason
    assert picked.value is None and "very differently" in picked.reason


def test_random_samples_are_covered_and_seldom_refused(rng):
    truths = (rng.random((200, 500)) < 0.8).astype(int)
    means = [estimate(a=truth[:60], judge=noisy(truth, 0.8, rng)).mean for truth in truths]
    covered = [m.low <= t.mean() <= m.high for m, t in zip(means, truths, strict=True) if m.value is not None]
    assert len(covered) >= 198 and np.mean(covered) >= 0.92


def test_a_small_sample_without_the_judges_rare_fails_is_not_refused():
    assert estimate(a=[1] * 30, judge=[1] * 970 + [0] * 30).mean.low > 0.8


def test_weights_undo_oversampling_but_need_the_whole_dataset_judged(truth, rng):
    judge = noisy(truth, 0.8, rng)
    chance = np.where(judge == 0, 0.25, 0.04)
    drawn = rng.random(N) < chance
    ratings = table({"inclusion_probability": chance}, a=only(truth, drawn), judge=judge)
    mean = corrected_mean(ratings, PASS_FAIL).mean
    assert truth[drawn].mean() < mean.low < truth.mean() < mean.high

    half_done = ratings[
        drawn[ratings["item_id"]] & ((ratings["kind"] == "judge") | (ratings["item_id"] < N / 2))
    ]
    assert "only part" in corrected_mean(half_done, PASS_FAIL).mean.reason


def test_a_judge_that_fails_on_bad_answers_does_not_flatter_them(truth, rng):
    judge = ["failed" if not good and rng.random() < 0.6 else good for good in truth]
    mean = estimate(a=truth[:600], judge=judge).mean
    assert mean.low < truth.mean() < mean.high


def test_items_that_are_not_applicable_do_not_lean_the_estimate(truth, rng):
    applies = rng.random(N) < 0.6
    human = [good if fits else "not_applicable" for good, fits in zip(truth, applies, strict=True)]
    mean = estimate(a=human[:600], judge=truth * applies).mean
    assert mean.low < truth[applies].mean() < mean.high


def test_the_difference_between_systems_pairs_their_answers(truth, rng):
    better = np.maximum(truth[: N // 2], rng.random(N // 2) < 0.15)
    both = np.column_stack([better, truth[: N // 2]]).ravel()
    ratings = table(
        {"system": np.resize(["new", "old"], N)}, a=both[:600], judge=np.repeat(rng.integers(0, 2, N // 2), 2)
    )
    paired, unpaired = (
        system_difference(rows, PASS_FAIL, ("new", "old"), random_sample=True)
        for rows in (ratings.assign(item_id=ratings["item_id"] // 2), ratings)
    )
    assert 0 < paired.low < better.mean() - truth[: N // 2].mean() < paired.high
    assert unpaired.low < 0


def test_half_the_margin_takes_four_times_the_ratings():
    pilot = Figure(0.5, 0.375, 0.625, n=100)
    assert [ratings_needed(pilot, 0.0625, items) for items in (5000, 300)] == [400, 300]
    assert ratings_needed(Figure.undefined("none"), 0.05, 5000) is None


def test_a_judge_that_saw_only_the_rated_items_does_not_narrow_the_interval(truth, rng):
    useless = rng.integers(0, 2, N)
    alone = estimate(a=truth[:200], judge=useless)
    both = estimate(a=truth[:200], judge=useless, judge_on_the_sample=truth[:200])
    assert both.judges == ("judge",)
    assert (both.mean.low, both.mean.high) == pytest.approx((alone.mean.low, alone.mean.high))
