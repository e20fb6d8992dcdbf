"""Label Studio's JSON export, and its flat CSV and JSON_MIN exports."""

import re
from collections.abc import Iterator
from typing import Any

from reviewkit.formats.cells import as_list, squash, structure, text_of, texts
from reviewkit.formats.levels import is_score
from reviewkit.formats.records import Record
from reviewkit.formats.tables import Table
from reviewkit.formats.tools.rows import RATINGS, Reader, rating

_OWN = ("annotation_id", "annotator", "lead_time", "created_at", "updated_at", "agreement")


def tasks(task: Record) -> Iterator[Record]:
    """Drafts are not read. Predictions are a model's, and a cancelled annotation is a skip."""
    ratings = []
    given = [(a, "human") for a in task.get("annotations") or []]
    given += [(p, "judge") for p in task.get("predictions") or [] if isinstance(p, dict)]
    for entry, kind in given:
        who = entry.get("completed_by")
        who = who.get("email") or who["id"] if isinstance(who, dict) else who
        rater = _annotator(who) if kind == "human" else entry.get("model_version") or "prediction"
        results = [
            (result["from_name"], result["value"])
            for result in entry.get("result") or []
            if "from_name" in result
        ]
        note = "\n".join(
            text for _, value in results if "start" not in value for text in as_list(value.get("text"))
        )
        if entry.get("was_cancelled"):
            ratings.append(rating(None, rater, kind, "", note, "skipped"))
            continue
        for name, value in results:
            if scores := [value[key] for key in ("choices", "rating", "number") if key in value]:
                ratings.append(rating(name, rater, kind, scores[0], note))
    yield {"id": task.get("id"), **task["data"], RATINGS: ratings}


def _annotator(who: Any) -> str:
    return f"annotator {text_of(who)}" if text_of(who).isdigit() else text_of(who)


def flat(table: Table) -> Reader:
    """Imported columns and criteria are mixed here. A criterion is filled only in annotated rows."""
    cells = table.cells.apply(texts)
    rated = cells["annotator"] != ""
    criteria: list[str] = []
    notes: list[str] = []
    for name in map(str, cells.columns.drop([*_OWN, "id"], errors="ignore")):
        values = cells[name][cells[name] != ""]
        if squash(name).endswith("id") or not rated[values.index].all() or not len(values):
            continue
        varies = cells[name].groupby(cells["id"]).nunique().max() > 1
        if all(is_score(text_of(_control(value))) for value in values.unique()[:50]):
            criteria.append(name)
        elif varies or re.search("note|comment", squash(name)):
            short = values.str.len().max() < 40 and not re.search("note|comment", squash(name))
            (criteria if short else notes).append(name)

    def read(row: Record) -> Iterator[Record]:
        rater, note = (
            _annotator(row.get("annotator")),
            "\n".join(text_of(row[n]) for n in notes if row.get(n)),
        )
        ratings = [rating(n, rater, "human", _control(row[n]), note) for n in criteria if text_of(row.get(n))]
        yield {k: v for k, v in row.items() if k not in (*_OWN, *criteria, *notes)} | {RATINGS: ratings}

    return read


def _control(value: Any) -> Any:
    value = structure(value)
    value = value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else value
    return (
        value.get("rating", value.get("number", value.get("choices"))) if isinstance(value, dict) else value
    )
