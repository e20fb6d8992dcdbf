from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewkit.domain.errors import ReviewkitError
from reviewkit.stats.sampling import allocate, draw, share_out

STRATA = pd.Series(["rare"] * 5 + ["common"] * 35)


@pytest.mark.parametrize("equal", [False, True])
def test_the_stated_probabilities_are_how_often_items_are_drawn(equal):
    draws = [draw(STRATA, 8, seed, equal=equal) for seed in range(400)]
    stated = pd.concat(draws).groupby(level=0)["inclusion_probability"].agg(["first", "size"])
    assert len(stated) == 40
    assert (stated["size"] / 400 - stated["first"]).abs().max() < 0.08  # four standard errors


def test_allocation_by_hand():
    assert allocate(np.array([100, 300, 600]), 50, equal=False).tolist() == [5, 15, 30]
    assert allocate(np.array([4, 300, 600]), 50, equal=True).tolist() == [4, 23, 23]
    assert allocate(np.array([3, 997]), 20, equal=False).tolist() == [2, 18]
    assert allocate(np.array([3, 4]), 99, equal=False).tolist() == [3, 4]


def test_a_sample_too_small_for_its_strata_is_refused():
    with pytest.raises(ReviewkitError, match="at least 6"):
        allocate(np.array([9, 9, 9]), 5, equal=False)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 60), st.integers(1, 9), st.integers(1, 9))
def test_reviewers_differ_within_an_item_and_loads_within_one(items, reviewers, per_item):
    chosen = share_out(items, reviewers, min(per_item, reviewers), seed=items)
    loads = np.bincount(chosen.ravel(), minlength=reviewers)
    assert len(chosen) == items and all(len(set(row)) == len(row) for row in chosen)
    assert loads.max() - loads.min() <= 1


def test_every_two_reviewers_share_about_as_many_items():
    shared = Counter(frozenset(row) for row in share_out(1200, 4, 2, seed=1))
    assert len(shared) == 6 and max(shared.values()) < 1.3 * min(shared.values())
