import pytest

from reviewkit.domain.scale import preference_scale
from reviewkit.stats.consensus import consensus
from tests.stats.tables import FIVE, LABELS, table

NA = "not_applicable"


def settled(scale, words, ruling=None, **columns):
    ratings = table(**{f"r{i}": [word] for i, word in enumerate(words)}, adjudicator=[ruling], judge=[1])
    return consensus(ratings.assign(**columns), scale)


def shares(result):
    return dict(zip(result["value"], result["share"], strict=True))


@pytest.mark.parametrize(
    ("scale", "words", "expected"),
    [
        (FIVE, [1, 2, 5], {2: 1}),
        (FIVE, [5, 2], {2: 0.5, 5: 0.5}),
        (FIVE, [1, 3, 3, 5], {3: 1}),
        (FIVE, [NA, "skipped"], {}),
        (LABELS, [1, 2, 5, 5], {5: 1}),
        (LABELS, [1, 2, 5], {1: 1 / 3, 2: 1 / 3, 5: 1 / 3}),
    ],
)
def test_median_or_most_frequent_label(scale, words, expected):
    assert shares(settled(scale, words)) == expected


@pytest.mark.parametrize(
    ("words", "ruling", "rows"),
    [
        ([2, 5], 3, [(3, True, True)]),
        ([2, 2, 5], 5, [(5, True, True)]),
        ([2, 2], 5, [(2, False, False)]),
        ([2, "skipped"], 5, [(2, False, False)]),
        ([2, NA], None, [(2, True, False)]),
        ([2, NA], NA, []),
        ([NA, NA], 4, []),
        ([2, 5], "skipped", [(2, True, False), (5, True, False)]),
        ([], 4, [(4, False, True)]),
    ],
)
def test_a_ruling_decides_only_disputes(words, ruling, rows):
    result = settled(FIVE, words, ruling)
    assert list(result[["value", "disputed", "adjudicated"]].itertuples(index=False)) == rows


@pytest.mark.parametrize(
    ("words", "expected"),
    [([1, -1], {0: 1}), ([1, 0], {0: 1}), ([1, 1, 0, -1], {1: 1}), ([2, 1, -2], {1: 0.5, 2: 0.5})],
)
def test_pairs_are_settled_by_side_and_a_shared_top_count_is_a_tie(words, expected):
    assert shares(settled(preference_scale(strength=True), words, order="AB")) == expected
