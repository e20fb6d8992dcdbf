"""AgentCore's spans and log events, in CloudWatch's form or renamed to snake_case. A trace is a turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from reviewkit.domain.items import DEFAULT_SYSTEM, Response, ToolCall
from reviewkit.formats.cells import structure, text_of
from reviewkit.formats.records import Record
from reviewkit.formats.traces import content
from reviewkit.formats.traces.turns import AgentTurn, Line, Spans, reading, string

_MARKS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
_KINDS = {
    **dict.fromkeys(("invoke_agent", "agent", "workflow", "chain"), "agent"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("chat", "llm"), "model"),
}
_OF_A_SPAN = {"startTimeUnixNano", "start_time", "body"}
# AWS adds frameworks under these names, so its own list would soon be out of date here.
_SCOPES = ("strands", "opentelemetry.instrumentation.", "openinference.instrumentation.")


def is_span(record: Record) -> bool:
    named = {"traceId", "spanId"} <= record.keys() or {"trace_id", "span_id"} <= record.keys()
    return named and bool(record.keys() & {"attributes", "scope"} and record.keys() & _OF_A_SPAN)


@dataclass(frozen=True)
class _Span:
    line: Line
    id: str
    kind: str
    start: float
    end: float
    attributes: Record
    input: list[Record]
    output: list[Record]


def turns(lines: Iterable[Line]) -> Iterator[AgentTurn]:
    """A trace with no agent, model or tool in it, such as a health check, is passed over."""
    traces: defaultdict[str, list[Line]] = defaultdict(list)
    for line in lines:
        with reading(line):
            if "body" not in line.record or isinstance(line.record["body"], dict):  # else a plain log line
                traces[string(_get(line.record, "traceId", "trace_id"))].append(line)
    for trace_id, own in traces.items():
        if spans := sorted(_spans(own), key=lambda span: span.start):
            with reading(spans[0].line):
                turn = _turn(trace_id, spans, [line.record for line in own])
            yield turn


def _get(record: Record, name: str, snake: str) -> Any:
    return record[snake if snake in record else name]


def _spans(lines: list[Line]) -> Iterator[_Span]:
    events: defaultdict[str, list[Record]] = defaultdict(list)
    spans: dict[str, Line] = {}
    for line in lines:
        with reading(line):
            id = string(_get(line.record, "spanId", "span_id"))
            if "body" in line.record:
                events[id].append(line.record)
            else:
                spans[id] = line
    for id, line in spans.items():
        with reading(line):
            span, attributes = line.record, line.record.get("attributes") or {}
            marks = (_KINDS.get(str(attributes.get(name)).lower()) for name in _MARKS)
            if kind := next(filter(None, marks), None):
                start = float(_get(span, "startTimeUnixNano", "start_time"))
                end = float(span.get("endTimeUnixNano") or span.get("end_time") or start)
                sides = (
                    content.messages(span, events[id], "input"),
                    content.messages(span, events[id], "output"),
                )
                yield _Span(line, id, kind, start, end, attributes, *sides)


def _turn(trace_id: str, spans: list[_Span], records: list[Record]) -> AgentTurn:
    # The outermost agent starts first and ends last. Where it recorded nothing, the model's calls stand in.
    speakers = [span for span in spans if span.kind != "tool"]
    question, answers, rationales = "", [], dict[str, str]()
    for span in speakers:
        with reading(span.line):
            question = question or content.last_said(span.input, "user")
            replies = list(content.replies(span.line.record, span.output))
            rationales |= {call: text for text, call in replies if call}
            whole = span.kind == "agent" or not replies
            text = content.last_said(span.output, "assistant") if whole else replies[-1][0]
            answers += [(span.end, span.kind == "agent", text)] if text else []
    tools = [span for span in spans if span.kind == "tool"]
    response = Response(
        _attribute(records, "aws.local.service", "service.name") or DEFAULT_SYSTEM,
        max(answers)[2] if answers else "",
        _attribute([span.line.record for span in spans], "gen_ai.request.model", "llm.model_name") or None,
        tool_calls=[_call(span, rationales) for span in tools],
    )
    session = _attribute(records, "session.id")
    fault = _fault(trace_id, spans, records) or ("" if session else "they have no “session.id”")
    notes = (
        [f"AgentCore cannot score these spans, as they are not valid sessionSpans: {fault}."] if fault else []
    )
    notes += [] if question else ["The question is not in the spans. Import their log events with them."]
    kept = Spans(records, [span.id for span in tools], fault)
    first = spans[0]
    return AgentTurn(
        first.line, trace_id, session or trace_id, first.start, question or None, response, notes, kept
    )


def _call(span: _Span, rationales: dict[str, str]) -> ToolCall:
    attributes, record = span.attributes, span.line.record
    with reading(span.line):
        names = (attributes.get(name) for name in ("gen_ai.tool.name", "tool.name", "traceloop.entity.name"))
        arguments = structure(content.payload(span.input[-1])) if span.input else None
        call = ToolCall(name=string(next(filter(None, names), None) or record["name"]), arguments=arguments)
        results = [content.words(content.payload(message)) for message in span.output[-1:]]
        if (status := record.get("status") or {}).get("code") in ("ERROR", "STATUS_CODE_ERROR"):
            results.append(f"(The span reports an error.) {text_of(status.get('message'))}".strip())
        if results:
            call["result"] = "\n".join(results)
        if rationale := rationales.get(
            attributes.get("gen_ai.tool.call.id") or attributes.get("tool.id", "")
        ):
            call["rationale"] = rationale
    return call


def _attribute(records: list[Record], *names: str) -> str:
    for record in records:
        for attributes in (record.get("attributes"), (record.get("resource") or {}).get("attributes")):
            for name in names if isinstance(attributes, dict) else ():
                if attributes and attributes.get(name):
                    return text_of(attributes[name])
    return ""


def _fault(trace_id: str, spans: list[_Span], records: list[Record]) -> str:
    if any("traceId" not in record for record in records):
        return "their keys are in snake_case, not as CloudWatch gives them"
    if not all((record.get("scope") or {}).get("name") for record in records):
        return "an entry has no “scope”"
    if len(trace_id) != 32 or any(len(span.id) != 16 for span in spans):
        return "a trace id must have 32 characters, and a span id 16"
    read = [span for span in spans if span.line.record["scope"]["name"].startswith(_SCOPES)]
    if not read:
        return "none is in a scope that AgentCore reads"
    if any(not (span.input or span.output) for span in read if span.kind == "tool") or not any(
        span.input for span in read if span.kind != "tool"
    ):
        return "a span came without its log event"
    return ""
