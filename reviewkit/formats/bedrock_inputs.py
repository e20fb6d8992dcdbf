"""The rows of Bedrock's evaluation datasets, which its job outputs also echo.

These functions trust the shape: a row that lacks a required key raises KeyError, TypeError or AttributeError.
"""

from collections.abc import Sequence
from dataclasses import replace

from reviewkit.domain.items import DEFAULT_SYSTEM, Citation, Item, Passage, Response, Turn
from reviewkit.formats import item_parts as parts
from reviewkit.formats.cells import text_of
from reviewkit.formats.records import Record
from reviewkit.formats.shelf import content_id


def model_item(row: Record) -> Item:
    """A row for a model-as-judge or human job."""
    prompt = parts.words(row["prompt"])
    responses = []
    for given in row.get("modelResponses") or []:
        model = _name(given, "modelIdentifier")
        responses.append(Response(model or DEFAULT_SYSTEM, parts.words(given["response"]), model))
    return Item(
        content_id(prompt),
        prompt,
        references=[parts.words(row["referenceResponse"])] if row.get("referenceResponse") else [],
        metadata={"category": row["category"]} if row.get("category") else {},
        responses=responses,
    )


def rag_items(turns: Sequence[Record]) -> list[Item]:
    """An item for each of a row's `conversationTurns`. The turns of one conversation form a group."""
    items: list[Item] = []
    history: list[Turn] = []
    for turn in turns:
        prompt = parts.words(turn["prompt"])
        references, contexts = (
            [parts.words(text) for text in turn.get(key) or []]
            for key in ("referenceResponses", "referenceContexts")
        )
        responses = [rag_response(turn["output"])] if turn.get("output") else []
        items.append(
            Item(content_id(prompt, history), prompt, history, references, contexts, responses=responses)
        )
        replies = [r.text for r in responses if r.text is not None] or references[:1]
        history = [
            *history,
            Turn(role="user", text=prompt),
            *(Turn(role="assistant", text=t) for t in replies),
        ]
    return [replace(item, group=items[0].id) for item in items] if len(items) > 1 else items


def rag_response(output: Record) -> Response:
    """A turn's `output`, from a retrieve-only or a retrieve-and-generate source."""
    retrieved = output.get("retrievedPassages") or output.get("retrievedResults") or {}
    passages = [passage(result) for result in retrieved.get("retrievalResults") or []]
    numbers = {found["text"]: n for n, found in reversed(list(enumerate(passages, 1)))}
    citations = []
    for citation in output.get("citations") or []:
        cited = [passage(reference) for reference in citation.get("retrievedReferences") or []]
        for found in cited:
            if found["text"] not in numbers:
                passages.append({**found, "cited_only": True})
                numbers[found["text"]] = len(passages)
        # The span's offsets follow no one convention, so only its text is used.
        text = parts.words(citation["generatedResponsePart"]["textResponsePart"]["text"])
        citations.append(Citation(text=text, passages=list(dict.fromkeys(numbers[p["text"]] for p in cited))))
    model = _name(output, "modelIdentifier")
    system = _name(output, "knowledgeBaseIdentifier") or model or DEFAULT_SYSTEM
    answer = None if output.get("text") is None else parts.words(output["text"])
    return Response(system, answer, model, passages, citations)


def _name(record: Record, key: str) -> str | None:
    return text_of(record.get(key)) or None


def passage(result: Record) -> Passage:
    """One of `retrievalResults` or `retrievedReferences`."""
    places = [place for place in (result.get("location") or {}).values() if isinstance(place, dict)]
    source = result.get("name") or next((value for place in places for value in place.values()), None)
    found = {"text": result["content"], "source": source, "metadata": result.get("metadata") or None}
    return parts.passage({**found, "score": result.get("score")})
