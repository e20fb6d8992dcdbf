"""What every reader gives: rows of ordinary columns, each with its ratings listed under RATINGS."""

from collections.abc import Callable, Iterator
from typing import Any

from reviewkit.formats.cells import text_of
from reviewkit.formats.records import Record

RATINGS = "\0ratings"
Reader = Callable[[Record], Iterator[Record]]


def rating(metric: Any, rater: Any, kind: str, score: Any, note: Any = "", outcome: str = "") -> Record:
    if isinstance(score, list):  # several choices make one label
        score = ", ".join(sorted(map(text_of, score)))
    reason = "error" if outcome == "failed" else ""
    return {
        "metric": text_of(metric),
        "rater": rater,
        "kind": kind,
        "score": score,
        "note": note,
        "outcome": outcome,
        "reason": reason,
    }
