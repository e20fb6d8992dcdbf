"""What went into a span and what came out. Each framework keeps that somewhere else."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from reviewkit.formats.cells import structure, text_of
from reviewkit.formats.records import Record

Side = Literal["input", "output"]

_ATTRIBUTES = {
    "input": ("gen_ai.tool.call.arguments", "gen_ai.input.messages", "traceloop.entity.input", "input.value"),
    "output": (
        "gen_ai.tool.call.result",
        "gen_ai.output.messages",
        "traceloop.entity.output",
        "output.value",
    ),
}
_INLINE = {
    "gen_ai.user.message": ("input", "user"),
    "gen_ai.tool.message": ("input", "tool"),
    "gen_ai.choice": ("output", "assistant"),
}
_ROLES = {"human": "user", "ai": "assistant"}
_FLAT = re.compile(
    r"llm\.output_messages\.(\d+)\.message\.(?:content(?:\.\d+)?|contents\.\d+\.message_content\.text"
    r"|tool_calls\.\d+\.tool_call\.(id))"
)


def messages(span: Record, events: list[Record], side: Side) -> list[Record]:
    """Each has a `content`, from the span's log events, the events inside it, or its attributes."""
    found = [each for event in events for each in (event["body"].get(side) or {}).get("messages") or ()]
    for event in () if found else span.get("events") or span.get("span_events") or ():
        where, role = _INLINE.get(event.get("name") or event.get("event_name"), ("", ""))
        if where == side:
            found.append({"role": role, "content": event["attributes"]})
    attributes = span.get("attributes") or {}
    return found or [{"content": attributes[name]} for name in _ATTRIBUTES[side] if name in attributes][:1]


def payload(message: Record) -> Any:
    """The content without Strands' envelope. A tool's own JSON, which comes as text, stays whole."""
    content = message.get("content", message.get("parts"))
    if isinstance(content, dict):
        return content.get("content", content.get("message", content))
    return content


def words(content: Any) -> str:
    """The text of a list of content blocks, less its tool calls. Anything else stays as it is."""
    blocks = _blocks(content)
    if not blocks:
        return text_of(content)
    texts = (
        block.get("text", block.get("json", block.get("type") == "text" and block.get("content")))
        for block in blocks
    )
    return "\n".join(text_of(text) for text in texts if text)


def last_said(found: list[Record], role: str) -> str:
    return next((text for who, text in reversed(list(_said(found, role))) if who == role and text), "")


def _said(found: list[Any], role: str) -> Iterator[tuple[str, str]]:
    """A message's content may be a whole chat, as JSON."""
    for message in found:
        if isinstance(message, list):  # LangGraph's (role, text)
            message = dict(zip(("role", "content"), message, strict=True))
        message = message.get("kwargs") or message.get("data") or message
        if chat := _chat(structure(payload(message))):
            yield from _said(chat, role)
        else:
            who = message.get("role") or message.get("type") or role
            yield _ROLES.get(who, who), words(payload(message))


def _chat(value: Any) -> list[Any]:
    if isinstance(value, dict):
        inner = value.get("inputs") or value.get("outputs") or value
        chat = inner.get("messages") if isinstance(inner, dict) else None
        return chat if isinstance(chat, list) and all(isinstance(m, dict | list) for m in chat) else []
    spoken = isinstance(value, list) and any(isinstance(each, dict) and "role" in each for each in value)
    return value if spoken else []


def _blocks(content: Any) -> list[Record]:
    value = structure(content)
    kinds = {"text", "json", "toolUse", "toolResult", "reasoningContent", "type"}
    fits = isinstance(value, list) and all(isinstance(each, dict) and each.keys() & kinds for each in value)
    return value if fits else []


def replies(span: Record, output: list[Record]) -> Iterator[tuple[str, str]]:
    """What the model wrote, in order: (text, "") for words, and (the words before it, its id) for a call."""
    flat = [(_FLAT.fullmatch(name), value) for name, value in (span.get("attributes") or {}).items()]
    parts = sorted((int(m[1]), bool(m[2]), text_of(value)) for m, value in flat if m)
    for block in () if parts else (block for message in output for block in _blocks(payload(message))):
        call = block.get("toolUse", {}).get("toolUseId")
        parts.append((0, bool(call), call or words([block])))
    text = ""
    for _, is_call, value in parts:
        text = text if is_call else value or text
        yield text, value if is_call else ""
