import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.isotonic import IsotonicRegression

from reviewkit.domain.errors import NotFound
from reviewkit.domain.scale import PASS_FAIL
from reviewkit.stats.compare import compare_judges, holm, sign_test
from reviewkit.stats.remap import remapping
from tests.stats.tables import FIVE, noisy, table


@pytest.mark.parametrize(("one", "other"), [(0, 5), (20, 10), (7, 7), (133, 10)])
def test_sign_test_matches_scipy(one, other):
    assert sign_test(one, other) == pytest.approx(binomtest(one, one + other).pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_pairing_shows_a_gain_that_separate_intervals_hide():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 200)
    old = noisy(truth, 0.5, rng)
    new, wrong = old.copy(), np.flatnonzero(old != truth)[:10]
    new[wrong] = truth[wrong]
    ratings = table(a=truth, judge=old, judge2=[*new[:-1], "failed"], judge3=old)
    better, same = compare_judges(ratings, PASS_FAIL, "judge", ["judge2", "judge3"]).values()
    assert (better.n, better.fixed, better.broken) == (199, tuple(wrong), ())
    assert better.challenger.low < better.baseline.high and better.kappa_gain.low > 0
    assert (better.p, better.p_holm) == pytest.approx((2 / 2**10, 4 / 2**10))
    assert (same.kappa_gain.value, same.p) == (0, 1)
    with pytest.raises(NotFound, match="judge2"):
        compare_judges(ratings, PASS_FAIL, "judge", ["other"])


def test_remapping_removes_an_offset_as_scikit_learn_would():
    rng = np.random.default_rng(0)
    human = rng.integers(1, 6, 300)
    judge = noisy((human - 1).clip(1), 0.9, rng, (1, 2, 3, 4))
    result = remapping(table(a=human, judge=judge), FIVE, "judge")
    fitted = IsotonicRegression(out_of_bounds="clip").fit(judge, human).predict(FIVE.values)
    assert list(result.mapping.values()) == np.floor(fitted + 0.5).tolist()
    assert result.gain.low > 0


def test_remapping_noise_earns_nothing_on_held_out_items():
    rng = np.random.default_rng(0)
    samples = (table(a=rng.integers(0, 2, 20), judge=rng.random(20)) for _ in range(40))
    assert np.mean([remapping(ratings, PASS_FAIL, "judge").after.value for ratings in samples]) < 0.03
