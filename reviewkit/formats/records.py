"""JSON and JSONL files as tables."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson
import pandas as pd

from reviewkit.formats import limits
from reviewkit.formats.cells import fold
from reviewkit.formats.findings import refusal
from reviewkit.formats.tables import Table

Record = dict[str, Any]

_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity')
# Python writes these, which JSON lacks. NaN is a missing score, but an infinite one has to be reported.
_CONSTANTS = {b"NaN": b"null", b"Infinity": b'"Infinity"', b"-Infinity": b'"-Infinity"'}
_LINE_OF_JSONL = re.compile(rb"\s*\{[^\r\n]*+[\r\n]\s*\{")


def json_table(name: str, data: bytes) -> Table:
    """Rows are the lines of a JSONL file, or count the records of a JSON file."""
    if _LINE_OF_JSONL.match(data) and not re.match(rb"[^\r\n]*\[\s*[\r\n]", data):
        records, rows = [], []
        for row, line in enumerate(io.BytesIO(data) if b"\n" in data else data.split(b"\r"), 1):
            if line.startswith(b"{") or line.decode().strip():
                records.append(parse_json(name, line.rstrip(), row))
                rows.append(row)
        return from_records(name, "jsonl", records, rows)
    records = _records_in(parse_json(name, data))
    kind = "jsonl" if name.lower().endswith(".jsonl") else "json"
    return from_records(name, kind, records, range(1, len(records) + 1))


def parse_json(name: str, data: bytes, row: int | None = None) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(data)
    try:
        return orjson.loads(_STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), data))
    except orjson.JSONDecodeError as error:
        message = f"This is not valid JSON ({error.msg}, at character {error.colno}). Mend it or, if the "
        message += "file was cut short, export it again."
        raise refusal(
            limits.TOO_DEEP if "depth" in error.msg else message, name, row or error.lineno
        ) from None


def _records_in(value: Any) -> list[Any]:
    """An array of records, an object that wraps one, an object of equal columns, or a single record."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    for wrapper in ("testRunData", "results"):
        if isinstance(value.get(wrapper), dict):
            return _records_in(value[wrapper])
    lists = {key: part for key, part in value.items() if isinstance(part, list)}
    wrappers = ("testCases", "conversationalTestCases", "data", "items", "rows", "records", "ratings")
    if "stats" in value and "results" in lists:
        return lists["results"]
    if wrapped := [lists[key] for key in wrappers if key in lists]:
        return list(chain.from_iterable(wrapped))
    if len(lists) == len(value) > 1 and len({len(part) for part in lists.values()}) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return [value]


def from_records(name: str, format: str, records: list[Any], rows: Sequence[int]) -> Table:
    if not records:
        raise refusal("The file has no records. Export it again.", name)
    if set(map(type, records)) != {dict}:
        row = next(row for row, record in zip(rows, records, strict=True) if not isinstance(record, dict))
        raise refusal('Each record must be an object, such as {"question": …, "answer": …}.', name, row)
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
        spellings.setdefault(fold(key), []).append(key)
    if len(spellings) > limits.MAX_COLUMNS:
        raise refusal(limits.TOO_WIDE, name)
    columns = {}
    for key, *others in spellings.values():
        values = [record.get(key) for record in records]
        for other in others:
            values = [
                record.get(other) if v is None else v for v, record in zip(values, records, strict=True)
            ]
        if fault := excess(values):
            raise refusal(fault, name, next(r for r, v in zip(rows, values, strict=True) if excess([v])), key)
        columns[key.strip()] = pd.Series(values, dtype=object)
    return Table(name, format, pd.DataFrame(columns, pd.RangeIndex(len(records))).set_axis(pd.Index(rows)))


def excess(values: list[Any]) -> str | None:
    """The limit on length or nesting that any of these values breaks."""
    for _ in range(limits.MAX_NESTING):
        types = set(map(type, values))
        strings = values if types == {str} else [v for v in values if type(v) is str] if str in types else []
        if max(map(len, strings), default=0) > limits.MAX_FIELD_CHARACTERS:
            return limits.TOO_LONG
        if not types & {list, dict}:
            return None
        nested = (v.values() if type(v) is dict else v for v in values if type(v) in (list, dict))
        values = list(chain.from_iterable(nested))
    return limits.TOO_DEEP
