"""Values as people type them: names, numbers, lists, and whole columns of these."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import orjson
import pandas as pd

FORMULA = r"[=+\-@\t\r]"
"""What makes a spreadsheet read a CSV cell as a formula. Exports put an apostrophe before it."""

_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?")
_OPENS_STRUCTURE = re.compile(r"""\s*(\[\s*["'{\]]|\{\s*["'}])""")
_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_LIST_OF_QUOTED = re.compile(rf"\[(?:\s*+(?:{_QUOTED})\s*+,?)*+\s*+\]", re.DOTALL)


def fold(text: str) -> str:
    """The text without the differences that people do not mean: case, spacing, width, a full stop."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("_", " ")
    return " ".join(plain.split()).rstrip(".")


def squash(name: str) -> str:
    """`Item ID`, `item_id` and `itemId` are one name."""
    return "".join(filter(str.isalnum, fold(name)))


def number(text: str) -> float | None:
    """Reads a decimal comma too."""
    text = fold(text)
    return float(text.replace(",", ".")) if len(text) < 40 and _NUMBER.fullmatch(text) else None


def text_of(value: Any) -> str:
    """A JSON value or spreadsheet cell as it would stand in a CSV file."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict | bool):
        return orjson.dumps(value).decode()
    return str(value)


def structure(value: Any) -> Any:
    """The list or object that a cell spells in JSON or Python; any other value is returned as it is."""
    if not isinstance(value, str) or not _OPENS_STRUCTURE.match(value):
        return value
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        text = value.strip()
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes in the user's text
            if _LIST_OF_QUOTED.fullmatch(text):  # NumPy leaves out the commas
                text = f"[{','.join(re.findall(_QUOTED, text, re.DOTALL))}]"
            return orjson.loads(orjson.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return value


def as_list(value: Any) -> list[Any]:
    if value == []:  # most parts of most rows
        return []
    value = structure(value)
    if isinstance(value, list):
        return [part for part in value if part is not None]
    return [value] if text_of(value).strip() else []


def texts(column: pd.Series) -> pd.Series:
    """The column as text, with "" for nothing."""
    held = pd.api.types.infer_dtype(column)
    if held in ("integer", "boolean", "empty"):
        return each(column, text_of)
    if held != "string":
        column = pd.Series([text_of(value) for value in column.tolist()], index=column.index, dtype="str")
    return column.astype("str").fillna("")


def keys(column: pd.Series) -> pd.Series:
    """The column as ids: `007` stays apart from `7`, but spaces around it and macOS accents do not count."""
    column = texts(column).str.strip()
    return column if column.str.isascii().all() else each(column, lambda t: unicodedata.normalize("NFC", t))


def each(column: pd.Series, function: Callable[[Any], Any], dtype: Any = "str") -> pd.Series:
    """Apply a function once to each distinct value, which keeps Python out of the loop over rows."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    results = pd.array([function(value) for value in distinct.tolist()], dtype=dtype)
    return pd.Series(results.take(codes), index=column.index)


def one_spelling(names: pd.Series, preferred: Iterable[str] = ()) -> pd.Series:
    """Names that differ only in case or spacing take the preferred spelling, or else the commonest."""
    spellings = [*preferred, *names.value_counts().index]
    chosen = {fold(name): name for name in reversed(spellings)}
    return each(names, lambda name: chosen[fold(name)])


def numbering(rows: pd.DataFrame, *columns: str) -> np.ndarray:
    """Number the distinct combinations of these columns, in order of first appearance."""
    combined = np.zeros(len(rows), np.int64)
    for column in columns:
        codes, distinct = pd.factorize(rows[column], use_na_sentinel=False)
        if len(distinct) > 1:
            combined = pd.factorize(combined * len(distinct) + codes)[0]
    return combined


def firsts(numbers: np.ndarray) -> np.ndarray:
    """Marks where each number of a `numbering` first appears."""
    return np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0


def quoted(text: object) -> str:
    text = " ".join(str(text)[:200].split())
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"


def listing(names: Any, most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
