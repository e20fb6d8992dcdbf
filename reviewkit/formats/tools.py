"""Other tools' exports, recognised by their shape and flattened to ordinary rows.

Each reader turns one record into rows of columns. A row's ratings are listed under RATINGS.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from reviewkit.formats import bedrock_inputs
from reviewkit.formats.cells import as_list, squash, structure, text_of, texts
from reviewkit.formats.export import item_records
from reviewkit.formats.findings import refusal
from reviewkit.formats.levels import is_score
from reviewkit.formats.records import Record, from_records
from reviewkit.formats.tables import Table

RATINGS = "\0ratings"
Reader = Callable[[Record], Iterator[Record]]

_MARK = re.compile(r"\[(PASS|FAIL|ERROR)\]\s*(?:\([-\d.]+[^)\n]*\)\s*)?")
_PROMPTFOO_DETAILS = re.compile(r"(Status|Score|Named Scores|Grader Reason|Comment)( #\d+)?")
_LABEL_STUDIO_OWN = ("annotation_id", "annotator", "lead_time", "created_at", "updated_at", "agreement")
_RAGAS_OWN = re.compile(
    r"user_input|responses?|question|answer|.*(contexts?|_ids?|references?|ground_truths?)|column 1"
)
_RAGAS_METRIC = re.compile(
    r"faithfulness|(answer|context|factual|semantic|llm_context|non_llm|nv|noise)_.*|.*_(score|accuracy|with_reference)"
)


def adapt(table: Table) -> Table:
    """The table as it is, unless it has the shape of a tool's export."""
    found = _recognise(table)
    if found is None:
        return table
    name, reader = found
    names = list(table.cells)
    rows, records = [], []
    for row, *values in zip(
        table.cells.index.tolist(), *(table.cells[n].tolist() for n in names), strict=True
    ):
        try:
            flat = list(
                reader({n: value for n, value in zip(names, values, strict=True) if value is not None})
            )
        except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
            fault = (
                f"it lacks “{error.args[0]}”" if isinstance(error, KeyError) else "a part has another shape"
            )
            raise refusal(
                f"This is not a whole {name} record: {fault}. Export it again.", table.file, row
            ) from None
        records += flat
        rows += [row] * len(flat)
    ratings = [(n, rating) for n, record in enumerate(records) for rating in record.pop(RATINGS, ())]
    ratings = _on_every_metric(ratings)
    cells = from_records(table.file, name, records, rows).cells
    frame = pd.DataFrame(
        [rating for _, rating in ratings], pd.Index([n for n, _ in ratings], int), dtype=object
    )
    return replace(table, format=name, cells=cells, ratings=frame, repeated=[])


def _on_every_metric(ratings: list[tuple[int, Record]]) -> list[tuple[int, Record]]:
    """A skip of a whole task names no metric, and counts for each. So does a thumb up where there is one."""
    metrics = list(dict.fromkeys(rating["metric"] for _, rating in ratings if rating["metric"]))
    spread = []
    for n, rating in ratings:
        whole = not rating["metric"] and (rating["outcome"] or len(metrics) == 1)
        spread += [(n, rating | {"metric": metric}) for metric in metrics] if whole else [(n, rating)]
    return spread


def _recognise(table: Table) -> tuple[str, Reader] | None:
    names = {str(name) for name in table.cells}
    if "response_metadata" in names:  # our own export
        return None
    shapes: list[tuple[str, Reader, bool]] = [
        ("Bedrock RAG dataset", _bedrock_rag, "conversationTurns" in names),
        ("Bedrock dataset", _bedrock_model, "prompt" in names and "modelResponses" in names),
        ("Label Studio", _label_studio, {"data", "annotations"} <= names),
        ("Argilla", _argilla, {"fields", "responses"} <= names),
        ("Argilla", _argilla_flat, any(name.endswith(".responses.users") for name in names)),
        ("Langfuse", _langfuse, {"source", "name", "dataType"} <= names),
        ("DeepEval", _deepeval, "metricsData" in names),
        ("promptfoo", _promptfoo, "gradingResult" in names or {"testIdx", "promptIdx"} <= names),
    ]
    if "inputRecord" in names or "inputRecord" in str(table.cells.iloc[0].get("conversationTurns"))[:40]:
        raise refusal("This is the output of a Bedrock job. Import it under Bedrock jobs.", table.file)
    for name, reader, fits in shapes:
        if fits:
            return name, reader
    if {"annotation_id", "annotator", "id"} <= names:
        return "Label Studio", _label_studio_flat(table)
    if answers := [name for name in map(str, table.cells) if _holds_marked_answers(name, table.cells[name])]:
        return "promptfoo", _promptfoo_table(list(map(str, table.cells)), answers)
    if (
        {"user_input", "response"} <= names
        or {"user_input", "retrieved_contexts"} <= names
        or {"question", "contexts"} <= names
    ):
        metrics = [
            n for n in map(str, table.cells) if _RAGAS_METRIC.fullmatch(n) and not _RAGAS_OWN.fullmatch(n)
        ]
        if metrics and not any(
            re.search("human|expert|rater|reviewer|annotator|judge", squash(n)) for n in names
        ):
            return "Ragas", _ragas(metrics)
    if "responses" in names and isinstance((as_list(table.cells["responses"].iloc[0]) or [""])[0], dict):
        return table.format, _nested_answers
    return None


def _rating(metric: Any, rater: Any, kind: str, score: Any, note: Any = "", outcome: str = "") -> Record:
    if isinstance(score, list):  # several choices make one label
        score = ", ".join(sorted(map(text_of, score)))
    reason = "error" if outcome == "failed" else ""
    return {
        "metric": metric,
        "rater": rater,
        "kind": kind,
        "score": score,
        "note": note,
        "outcome": outcome,
        "reason": reason,
    }


def _bedrock_rag(record: Record) -> Iterator[Record]:
    for row in item_records(bedrock_inputs.rag_items(record["conversationTurns"])):
        yield {key: value for key, value in row.items() if key != "item_id"}


def _bedrock_model(record: Record) -> Iterator[Record]:
    for row in item_records([bedrock_inputs.model_item(record)]):
        yield {key: value for key, value in row.items() if key != "item_id"}


def _nested_answers(record: Record) -> Iterator[Record]:
    for response in as_list(record.pop("responses", None)) or [{}]:
        yield record | {"answer" if key == "text" else key: value for key, value in response.items()}


def _label_studio(task: Record) -> Iterator[Record]:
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
            ratings.append(_rating(None, rater, kind, "", note, "skipped"))
            continue
        for name, value in results:
            if scores := [value[key] for key in ("choices", "rating", "number") if key in value]:
                ratings.append(_rating(name, rater, kind, scores[0], note))
    yield {"id": task.get("id"), **task["data"], RATINGS: ratings}


def _annotator(who: Any) -> str:
    return f"annotator {text_of(who)}" if text_of(who).isdigit() else text_of(who)


def _label_studio_flat(table: Table) -> Reader:
    """Imported columns and criteria are mixed here. A criterion is filled only in annotated rows."""
    cells = table.cells.apply(texts)
    rated = cells["annotator"] != ""
    criteria, notes = [], []
    for name in map(str, cells.columns.drop([*_LABEL_STUDIO_OWN, "id"], errors="ignore")):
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
        ratings = [
            _rating(n, rater, "human", _control(row[n]), note) for n in criteria if text_of(row.get(n))
        ]
        yield {k: v for k, v in row.items() if k not in (*_LABEL_STUDIO_OWN, *criteria, *notes)} | {
            RATINGS: ratings
        }

    return read


def _control(value: Any) -> Any:
    value = structure(value)
    value = value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else value
    return (
        value.get("rating", value.get("number", value.get("choices"))) if isinstance(value, dict) else value
    )


def _argilla(record: Record) -> Iterator[Record]:
    answers = [
        (q, a["value"], a["user_id"], a.get("status"))
        for q, given in record["responses"].items()
        for a in given
    ]
    suggested = [(q, s["value"], s.get("agent")) for q, s in (record.get("suggestions") or {}).items()]
    row = {"id": record.get("id"), **record["fields"], "metadata": record.get("metadata")}
    yield row | {RATINGS: _argilla_ratings(answers, suggested)}


def _argilla_flat(record: Record) -> Iterator[Record]:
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
    yield {k: v for k, v in record.items() if not own.fullmatch(k)} | {
        RATINGS: _argilla_ratings(answers, suggested)
    }


def _cell_list(value: Any) -> list[Any]:
    value = structure(value)
    return re.findall(r"[^\s,\[\]]+", value) if isinstance(value, str) else value or []


def _argilla_ratings(answers: list[Any], suggested: list[Any]) -> list[Record]:
    """Drafts are left out, discards are skips, and answers in prose are notes on that person's ratings."""

    def prose(question: str, value: Any) -> bool:
        return (
            bool(re.search("note|comment|feedback|reason|expla|correction", question.lower()))
            or len(text_of(value)) > 60
        )

    ratings = [
        _rating(q, agent or "suggestion", "judge", value)
        for q, value, agent in suggested
        if not prose(q, value)
    ]
    for question, value, user, status in answers:
        if status != "draft" and not prose(question, value):
            note = "\n".join(text_of(v) for q, v, u, _ in answers if u == user and prose(q, v))
            ratings.append(
                _rating(question, user, "human", value, note, "skipped" if status == "discarded" else "")
            )
    return ratings


def _langfuse(score: Record) -> Iterator[Record]:
    """`userId` is the application's user, never the rater. Scores sent by API may be anyone's."""
    if score["dataType"] in ("TEXT", "CORRECTION"):
        return
    subject = structure(score.get("subject")) or {}
    trace, observation = (
        score.get("traceId") or subject.get("traceId"),
        score.get("observationId") or subject.get("id"),
    )
    id = "/".join(text_of(part) for part in (trace, observation) if part) or score.get("sessionId")
    kind, rater = {"ANNOTATION": ("human", "annotator"), "EVAL": ("judge", "Langfuse evaluator")}.get(
        score["source"], ("", "API")
    )
    rater = (kind == "human" and (score.get("authorUserName") or score.get("authorUserId"))) or rater
    value = (score["dataType"] == "CATEGORICAL" and score.get("stringValue")) or score.get("value")
    yield {"item_id": id, RATINGS: [_rating(score["name"], rater, kind, value, score.get("comment"))]}


def _ragas(metrics: list[str]) -> Reader:
    def read(row: Record) -> Iterator[Record]:
        ratings = [_rating(metric, "Ragas", "judge", row.get(metric)) for metric in metrics]
        yield {key: value for key, value in row.items() if key not in (*metrics, "column 1")} | {
            RATINGS: ratings
        }

    return read


def _deepeval(case: Record) -> Iterator[Record]:
    ratings = [
        _rating(
            metric["name"],
            metric.get("evaluationModel") or "DeepEval",
            "judge",
            metric.get("score"),
            metric.get("error") or metric.get("reason"),
            "failed" if metric.get("error") else "",
        )
        for metric in case.get("metricsData") or []
    ]
    names = ("name", "actualOutput", "expectedOutput", "retrievalContext", "toolsCalled", "tags", "metadata")
    row = {"input": case.get("turns") or case["input"], "reference_contexts": case.get("context")}
    yield row | {name: case[name] for name in names if name in case} | {RATINGS: ratings}


def _promptfoo(result: Record) -> Iterator[Record]:
    """The row's own score blends all its assertions, so each is read from its component."""
    ratings = []
    seen: dict[str, int] = {}
    for part in _components(result.get("gradingResult") or {}):
        assertion = part.get("assertion") or {}
        kind, name = assertion.get("type") or "promptfoo", assertion.get("metric")
        failed = "failed" if (part.get("metadata") or {}).get("graderError") else ""
        if kind == "human":
            ratings.append(_rating(None, "reviewer", "human", part["pass"], part.get("comment")))
        else:
            seen[name or kind] = n = seen.get(name or kind, 0) + 1
            metric = f"{name or kind} {n}" if n > 1 else name or kind
            ratings.append(_rating(metric, kind, "judge", part.get("score"), part.get("reason"), failed))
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


def _holds_marked_answers(name: str, column: pd.Series) -> bool:
    first = [text for text in map(text_of, column.head(50).tolist()) if text]
    return bool(re.match(r"\[[^\]]+\] \S", name) and not all(map(is_score, first))) or (
        bool(first) and all(map(_MARK.match, first)) and not all(map(_MARK.fullmatch, first))
    )


def _promptfoo_table(names: list[str], answers: list[str]) -> Reader:
    details: dict[str, dict[str, str]] = {}
    for name in names[names.index(answers[0]) :]:
        if name in answers:
            details[name] = own = {}
        elif found := _PROMPTFOO_DETAILS.fullmatch(name):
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
            ratings = [_rating("pass", "promptfoo", "judge", status, note)] if status else []
            for name, score in (structure(said.get("Named Scores")) or {}).items():
                ratings.append(_rating(name, "promptfoo", "judge", score, note))
            system = {"system": column} if column.startswith("[") or len(details) > 1 else {}
            yield _asked(variables) | description | system | {"answer": text, RATINGS: ratings}

    return read
