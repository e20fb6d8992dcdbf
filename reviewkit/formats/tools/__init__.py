"""Other tools' exports, recognised by their shape and flattened to ordinary rows."""

from dataclasses import replace

import pandas as pd

from reviewkit.formats.cells import as_list, texts
from reviewkit.formats.findings import refusal
from reviewkit.formats.records import Record, from_records
from reviewkit.formats.tables import Table
from reviewkit.formats.tools import argilla, label_studio, others, promptfoo
from reviewkit.formats.tools.rows import RATINGS, Reader


def adapt(table: Table) -> Table:
    """The table as it is, unless it has the shape of a tool's export."""
    found = _recognise(table)
    if found is None:
        return table
    name, reader = found
    if name == "Langfuse" and "timestamp" in table.cells:  # it lists the newest first, and the last one wins
        table = replace(table, cells=table.cells.sort_values("timestamp", key=texts, kind="stable"))
    names = list(map(str, table.cells))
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
    rated = bool(ratings) or name == "Langfuse"
    return replace(table, format=name, cells=cells, ratings=frame if rated else None, repeated=[])


def _on_every_metric(ratings: list[tuple[int, Record]]) -> list[tuple[int, Record]]:
    """A skip of a whole task names no metric, and counts for each. So does a thumb up where there is one."""
    metrics = list(dict.fromkeys(rating["metric"] for _, rating in ratings if rating["metric"]))
    spread = []
    for n, rating in ratings:
        whole = not rating["metric"] and (rating["outcome"] or len(metrics) == 1)
        spread += [(n, rating | {"metric": metric}) for metric in metrics] if whole else [(n, rating)]
    return spread


def _recognise(table: Table) -> tuple[str, Reader] | None:
    columns = list(map(str, table.cells))
    names, first = set(columns), table.cells.iloc[0]
    if names & {"response_metadata", "reviewkit_scale"}:  # our own export
        return None
    if "inputRecord" in names or "'inputRecord':" in str(first.get("conversationTurns")):
        raise refusal("This is the output of a Bedrock job. Import it under Bedrock jobs.", table.file)
    if {"annotation_id", "annotator", "id"} <= names:
        return "Label Studio", label_studio.flat(table)
    if answers := [name for name in columns if promptfoo.holds_answers(name, table.cells[name])]:
        return "promptfoo", promptfoo.table(columns, answers)
    metrics = others.ragas_metrics(columns)
    responses = as_list(first.get("responses"))
    shapes: list[tuple[str, Reader, object]] = [
        ("Bedrock RAG dataset", others.bedrock_rag, "conversationTurns" in names),
        ("Bedrock dataset", others.bedrock_model, {"prompt", "modelResponses"} <= names),
        ("Label Studio", label_studio.tasks, {"data", "annotations"} <= names),
        ("Argilla", argilla.nested, {"fields", "responses"} <= names),
        ("Argilla", argilla.flat, any(name.endswith(".responses.users") for name in names)),
        ("Langfuse", others.langfuse, {"source", "name", "dataType"} <= names),
        ("DeepEval", others.deepeval, "metricsData" in names),
        (
            "DeepEval",
            others.deepeval_table,
            {"input", "retrieval_context"} <= names and table.format == "csv",
        ),
        ("promptfoo", promptfoo.results, "gradingResult" in names or {"testIdx", "promptIdx"} <= names),
        ("Ragas", others.ragas(metrics), metrics),
        (table.format, others.nested_answers, responses and isinstance(responses[0], dict)),
    ]
    return next(((name, reader) for name, reader, fits in shapes if fits), None)
