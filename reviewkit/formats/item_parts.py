"""Passages, citations, turns and tool calls, from the many shapes that they come in."""

from typing import Any

from reviewkit.domain.items import Citation, Passage, ToolCall, Turn
from reviewkit.formats.cells import as_list, number, structure, text_of

_SPEAKERS = {"human": "user", "ai": "assistant", "bot": "assistant"}


def _first(record: dict[str, Any], *names: str) -> Any:
    for name in names:
        if record.get(name) is not None:
            return record[name]
    return None


def words(value: Any) -> str:
    """The text of a value, which may be wrapped as chat and retrieval APIs do."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and (inner := _first(value, "text", "content", "page_content")) is not None:
        return words(inner)
    if isinstance(value, list) and value and all(isinstance(p, dict) and "text" in p for p in value):
        return "\n".join(map(words, value))
    return text_of(value)


def passage(value: Any) -> Passage:
    found = Passage(text=words(value))
    if not isinstance(value, dict) or len(value) == 1:
        return found
    if (source := _first(value, "source", "name", "title", "url", "uri", "id", "doc_id")) is not None:
        found["source"] = text_of(source)
    score = number(value["score"]) if isinstance(value.get("score"), str) else value.get("score")
    if isinstance(score, int | float):
        found["score"] = score
    if isinstance(value.get("metadata"), dict):
        found["metadata"] = value["metadata"]
    if isinstance(value.get("cited_only"), bool):
        found["cited_only"] = value["cited_only"]
    return found


def citations(value: Any, passages: int) -> list[Citation] | None:
    """None unless they name passages by number, as ours do."""
    found = as_list(value)
    for citation in found:
        numbers = citation.get("passages") if isinstance(citation, dict) else None
        if not isinstance(numbers, list) or not all(type(n) is int and 1 <= n <= passages for n in numbers):
            return None
    return [Citation(text=text_of(citation.get("text")), passages=citation["passages"]) for citation in found]


def tool_call(value: Any) -> ToolCall:
    if not isinstance(value, dict):
        return ToolCall(name=text_of(value), arguments=None)
    arguments = _first(value, "arguments", "args", "input_parameters", "inputParameters", "input")
    if isinstance(function := value.get("function"), dict):
        return ToolCall(name=text_of(function.get("name")), arguments=structure(function.get("arguments")))
    call = ToolCall(name=text_of(value.get("name")), arguments=arguments)
    if (result := _first(value, "result", "output")) is not None:
        call["result"] = text_of(result)
    return call


def turns(value: Any) -> list[Turn]:
    """Turns that name no speaker alternate, starting with the user."""
    found = []
    for n, turn in enumerate(as_list(value)):
        role = text_of(_first(turn, "role", "type", "from")) if isinstance(turn, dict) else ""
        found.append(Turn(role=_SPEAKERS.get(role, role) or ("user", "assistant")[n % 2], text=words(turn)))
    return found


def conversation(value: Any) -> tuple[list[Turn], str, str | None]:
    """The earlier turns, the last question and its answer, from a question that may be a list of messages."""
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        value = value["messages"]
    if not isinstance(value, list) or not value:
        return [], words(value), None
    said = turns(value)
    last = max((n for n, turn in enumerate(said) if turn["role"] == "user"), default=len(said) - 1)
    replies = [turn["text"] for turn in said[last + 1 :] if turn["role"] == "assistant"]
    return said[:last], said[last]["text"] if said else "", replies[-1] if replies else None
