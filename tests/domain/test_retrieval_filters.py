import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.retrieval_filters import all_of, as_filter, faults


def rule(operator, value, key="a"):
    return {operator: {"key": key, "value": value}}


@pytest.mark.parametrize(
    ("operator", "value", "passing", "breaking"),
    [
        ("equals", 1, [1, 1.0], ["1", True, 2, [1]]),
        ("notEquals", "cat", ["dog", "Cat"], ["cat"]),
        ("greaterThan", 5, [6], [5, "6"]),
        ("greaterThanOrEquals", 5, [5.0], [4]),
        ("lessThan", 5, [4], [5, False]),
        ("lessThanOrEquals", 5, [5], [6]),
        ("in", ["cat", "dog"], ["dog"], ["do"]),
        ("notIn", ["cat", "dog"], ["hen"], ["cat"]),
        ("startsWith", "ca", ["camel"], ["orca", 3]),
        ("listContains", "cat", [["dog", "cat"]], ["cat", ["cats"]]),
        ("stringContains", "at", ["cat", ["dog", "cat"]], ["dog", ["dog"], 3]),
    ],
)
def test_each_operator_works_as_the_service_documents(operator, value, passing, breaking):
    condition = as_filter(rule(operator, value))
    assert [each for each in passing + breaking if not list(faults(condition, {"a": each}))] == passing
    assert bool(list(faults(condition, {"other": 1}))) == (operator != "notEquals")


def test_groups_nest_and_name_what_failed():
    condition = all_of(as_filter({"tenant": "acme"}), {"orAll": [rule("equals", 1), rule("equals", 2)]})
    assert not list(faults(condition, {"tenant": "acme", "a": 2}))
    assert list(faults(condition, {"tenant": "zeta", "a": 1})) == ["tenant should be 'acme', but is 'zeta'"]
    assert len(list(faults(condition, {"tenant": "acme"}))) == 2


@pytest.mark.parametrize("value", [rule("equal", 1), {"andAll": [rule("equals", 1)]}, [1], {"equals": {}}])
def test_a_malformed_filter_is_refused(value):
    with pytest.raises(ReviewkitError, match="A filter looks like"):
        as_filter(value)
