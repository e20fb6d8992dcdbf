"""Bedrock's metadata filters, applied here to check what a retriever returned."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from reviewkit.domain.bedrock.spec import KnowledgeBase

Filter = dict[str, Any]
FILTER = "filter"
"""The metadata field, of a question or an answer, that holds the request's filter."""


@dataclass(frozen=True)
class Breach:
    question: str
    rank: int
    document: str
    reason: str


@dataclass(frozen=True)
class FilterCheck:
    checked: int
    """How many results had a filter to meet."""
    breaches: list[Breach]


def _same(found: Any, wanted: Any) -> bool:
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def _among(value: Any, values: Any) -> bool:
    return isinstance(values, list) and any(_same(value, each) for each in values)


def _on_numbers(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda found, wanted: {type(found), type(wanted)} <= {int, float} and compare(found, wanted)


def _contains(found: Any, wanted: Any) -> bool:
    texts = found if isinstance(found, list) else [found]
    return isinstance(wanted, str) and any(isinstance(text, str) and wanted in text for text in texts)


_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "equals": ("be", _same),
    "notEquals": ("not be", lambda found, wanted: not _same(found, wanted)),
    "greaterThan": ("be over", _on_numbers(operator.gt)),
    "greaterThanOrEquals": ("be at least", _on_numbers(operator.ge)),
    "lessThan": ("be under", _on_numbers(operator.lt)),
    "lessThanOrEquals": ("be at most", _on_numbers(operator.le)),
    "in": ("be one of", _among),
    "notIn": ("be none of", lambda found, wanted: isinstance(wanted, list) and not _among(found, wanted)),
    "startsWith": (
        "start with",
        lambda found, wanted: isinstance(found, str) and found.startswith(str(wanted)),
    ),
    "listContains": ("list", lambda found, wanted: _among(wanted, found)),
    "stringContains": ("contain", _contains),
}


def as_filter(value: Any) -> Filter | None:
    """Bedrock's form, checked. `{"tenant": "acme"}` is short for `equals` on each key."""
    if value in (None, "", {}):
        return None
    if isinstance(value, dict) and all(isinstance(each, str | int | float) for each in value.values()):
        value = all_of(*({"equals": {"key": key, "value": each}} for key, each in value.items()))
    return KnowledgeBase.parse({"id": "any", "filter": value if isinstance(value, dict) else {}}).filter


def all_of(*filters: Filter | None) -> Filter | None:
    """Kept flat, because Bedrock limits how deeply groups nest."""
    parts = [part for each in filters if each for part in each.get("andAll", [each])]
    parts = [part for place, part in enumerate(parts) if part not in parts[:place]]
    return {"andAll": parts} if len(parts) > 1 else next(iter(parts), None)


def faults(condition: Filter, metadata: Mapping[str, Any]) -> Iterator[str]:
    """Why the filter should have kept this result out. Only `notEquals` lets a missing attribute through."""
    [(name, operand)] = condition.items()
    if name in ("andAll", "orAll"):
        found = [list(faults(part, metadata)) for part in operand]
        if name == "andAll" or all(found):
            yield from (fault for part in found for fault in part)
        return
    key, wanted = operand["key"], operand["value"]
    words, holds = _OPERATORS[name]
    if metadata.get(key) is None:
        if name != "notEquals":
            yield f"{key} should {words} {wanted!r}, but is missing"
    elif not holds(metadata[key], wanted):
        yield f"{key} should {words} {wanted!r}, but is {metadata[key]!r}"
