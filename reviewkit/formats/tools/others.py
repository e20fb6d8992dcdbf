"""The exports that need only a few lines each: Bedrock datasets, Langfuse, Ragas and DeepEval."""

import re
from collections.abc import Iterator

from reviewkit.formats import bedrock_inputs
from reviewkit.formats.cells import as_list, structure, text_of
from reviewkit.formats.export import item_records
from reviewkit.formats.raters import kind_of_name
from reviewkit.formats.records import Record
from reviewkit.formats.tools.rows import RATINGS, Reader, rating

_RAGAS_OWN = re.compile(
    r"user_input|responses?|question|answer|.*(contexts?|_ids?|references?|ground_truths?)|column 1"
)
_RAGAS_METRIC = re.compile(
    r"faithfulness|(answer|context|factual|semantic|llm_context|non_llm|nv|noise)_.*|.*_(score|accuracy|with_reference)"
)


def bedrock_rag(record: Record) -> Iterator[Record]:
    for row in item_records(bedrock_inputs.rag_items(record["conversationTurns"])):
        yield {key: value for key, value in row.items() if key != "item_id"}


def bedrock_model(record: Record) -> Iterator[Record]:
    for row in item_records([bedrock_inputs.model_item(record)]):
        yield {key: value for key, value in row.items() if key != "item_id"}


def nested_answers(record: Record) -> Iterator[Record]:
    for response in as_list(record.pop("responses", None)) or [{}]:
        yield record | {"answer" if key == "text" else key: value for key, value in response.items()}


def langfuse(score: Record) -> Iterator[Record]:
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
    yield {"item_id": id, RATINGS: [rating(score["name"], rater, kind, value, score.get("comment"))]}


def ragas(metrics: list[str]) -> Reader:
    def read(row: Record) -> Iterator[Record]:
        ratings = [rating(metric, "Ragas", "judge", row.get(metric)) for metric in metrics]
        yield {key: value for key, value in row.items() if key not in (*metrics, "column 1")} | {
            RATINGS: ratings
        }

    return read


def deepeval(case: Record) -> Iterator[Record]:
    ratings = [
        rating(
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


def ragas_metrics(names: list[str]) -> list[str]:
    """The metric columns of Ragas results. With people's columns added, it is an ordinary sheet."""
    shapes = ({"user_input", "response"}, {"user_input", "retrieved_contexts"}, {"question", "contexts"})
    if not any(shape <= set(names) for shape in shapes) or any(map(kind_of_name, names)):
        return []
    return [name for name in names if _RAGAS_METRIC.fullmatch(name) and not _RAGAS_OWN.fullmatch(name)]


def deepeval_table(row: Record) -> Iterator[Record]:
    """Its CSV separates passages with `|`. Where that may be a Markdown table, the text stays whole."""
    for name in row.keys() & {"retrieval_context", "context"}:
        text = row[name]
        if structure(text) is text and not re.search(r"^\s*\||\|\s*:?--", text, re.MULTILINE):
            row[name] = [part for part in text.split("|") if part.strip()]
    yield row
