"""promptfoo's results, as JSON or as a table with columns for each prompt."""

import re
from collections.abc import Iterator

import pandas as pd

from reviewkit.formats.cells import structure, text_of
from reviewkit.formats.levels import is_score
from reviewkit.formats.records import Record
from reviewkit.formats.tools.rows import RATINGS, Reader, rating

_MARK = re.compile(r"\[(PASS|FAIL|ERROR)\]\s*(?:\([-\d.]+[^)\n]*\)\s*)?")
_DETAILS = re.compile(r"(Status|Score|Named Scores|Grader Reason|Comment)( #\d+)?")


def results(result: Record) -> Iterator[Record]:
    """The row's own score blends all its assertions, so each is read from its component."""
    ratings = []
    seen: dict[str, int] = {}
    for part in _components(result.get("gradingResult") or {}):
        assertion = part.get("assertion") or {}
        kind, name = assertion.get("type") or "promptfoo", assertion.get("metric")
        failed = "failed" if (part.get("metadata") or {}).get("graderError") else ""
        if kind == "human":
            ratings.append(rating(None, "reviewer", "human", part["pass"], part.get("comment")))
        else:
            seen[name or kind] = n = seen.get(name or kind, 0) + 1
            metric = f"{name or kind} {n}" if n > 1 else name or kind
            ratings.append(rating(metric, kind, "judge", part.get("score"), part.get("reason"), failed))
    provider, prompt = result.get("provider") or {}, result.get("prompt") or {}
    model = provider if isinstance(provider, str) else provider.get("label") or provider.get("id")
    system = f"{model}, prompt {result['promptIdx'] + 1}" if result.get("promptIdx") else model
    variables = (
        result.get("vars") or (result.get("testCase") or {}).get("vars") or {"prompt": prompt.get("raw")}
    )
    answer = text_of((result.get("response") or {}).get("output"))
    yield _asked(variables) | {"system": system, "model": model, "answer": answer, RATINGS: ratings}


def _components(result: Record) -> Iterator[Record]:
    if parts := result.get("componentResults"):
        for part in parts:
            yield from _components(part)
    elif result.get("assertion"):
        yield result


def _asked(variables: Record) -> Record:
    """A lone variable is the question, whatever its name. One called `answer` is the expected answer."""
    if len(variables) == 1:
        return {"question": next(iter(variables.values()))}
    return {"reference" if key == "answer" else key: value for key, value in variables.items()}


def holds_answers(name: str, column: pd.Series) -> bool:
    first = [text for text in map(text_of, column.head(50).tolist()) if text]
    return bool(re.match(r"\[[^\]]+\] \S", name) and not all(map(is_score, first))) or (
        bool(first) and all(map(_MARK.match, first)) and not all(map(_MARK.fullmatch, first))
    )


def table(names: list[str], answers: list[str]) -> Reader:
    details: dict[str, dict[str, str]] = {}
    for name in names[names.index(answers[0]) :]:
        if name in answers:
            details[name] = own = {}
        elif found := _DETAILS.fullmatch(name):
            own[found[1]] = name
    taken = {*answers, *(name for own in details.values() for name in own.values())}

    def read(row: Record) -> Iterator[Record]:
        variables = {key: value for key, value in row.items() if key not in taken}
        description = {"Description": variables.pop("Description", None)}
        for column, own in details.items():
            text, said = text_of(row.get(column)), {part: row.get(name) for part, name in own.items()}
            status, note = said.get("Status"), said.get("Grader Reason")
            if mark := _MARK.match(text):
                text, *reason = re.split(r"\s*\n(?:Pass|Fail) Reason: ", text[mark.end() :], maxsplit=1)
                status, note = mark[1], "".join(reason)
            ratings = [rating("pass", "promptfoo", "judge", status, note)] if status else []
            for name, score in (structure(said.get("Named Scores")) or {}).items():
                ratings.append(rating(name, "promptfoo", "judge", score, note))
            system = {"system": column} if column.startswith("[") or len(details) > 1 else {}
            yield _asked(variables) | description | system | {"answer": text, RATINGS: ratings}

    return read
