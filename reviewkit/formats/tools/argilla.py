"""Argilla's records, nested or flattened."""

import re
from collections.abc import Iterator
from typing import Any

from reviewkit.formats.cells import structure, text_of
from reviewkit.formats.records import Record
from reviewkit.formats.tools.rows import RATINGS, rating


def nested(record: Record) -> Iterator[Record]:
    answers = [
        (q, a["value"], a["user_id"], a.get("status"))
        for q, given in record["responses"].items()
        for a in given
    ]
    suggested = [(q, s["value"], s.get("agent")) for q, s in (record.get("suggestions") or {}).items()]
    row = {"id": record.get("id"), **record["fields"], "metadata": record.get("metadata")}
    yield row | {RATINGS: _ratings(answers, suggested)}


def flat(record: Record) -> Iterator[Record]:
    answers, suggested = [], []
    for name, value in record.items():
        question, _, part = name.rpartition(".")
        if part == "responses":
            values, users, states = (_cell_list(record.get(name + end)) for end in ("", ".users", ".status"))
            answers += [
                (question, *a) for a in zip(values, users, states or [None] * len(users), strict=True)
            ]
        elif part == "suggestion" and value != "":
            suggested.append((question, value, record.get(f"{name}.agent")))
    own = re.compile(r".*\.(responses|suggestion)(\..*)?|_server_id|status|inserted_at|updated_at")
    yield {k: v for k, v in record.items() if not own.fullmatch(k)} | {RATINGS: _ratings(answers, suggested)}


def _cell_list(value: Any) -> list[Any]:
    value = structure(value)
    return re.findall(r"[^\s,\[\]]+", value) if isinstance(value, str) else value or []


def _ratings(answers: list[Any], suggested: list[Any]) -> list[Record]:
    """Drafts are left out, discards are skips, and answers in prose are notes on that person's ratings."""

    def prose(question: str, value: Any) -> bool:
        return (
            bool(re.search("note|comment|feedback|reason|expla|correction", question.lower()))
            or len(text_of(value)) > 60
        )

    ratings = [
        rating(q, agent or "suggestion", "judge", value)
        for q, value, agent in suggested
        if not prose(q, value)
    ]
    for question, value, user, status in answers:
        if status != "draft" and not prose(question, value):
            note = "\n".join(text_of(v) for q, v, u, _ in answers if u == user and prose(q, v))
            ratings.append(
                rating(question, user, "human", value, note, "skipped" if status == "discarded" else "")
            )
    return ratings
