"""The event stream of a classic Bedrock agent (InvokeAgent), saved with an event on each line."""

import ast
import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from reviewkit.domain.items import DEFAULT_SYSTEM, ToolCall
from reviewkit.formats import bedrock_inputs
from reviewkit.formats.cells import count, structure, text_of
from reviewkit.formats.findings import refusal
from reviewkit.formats.records import Record
from reviewkit.formats.shelf import content_id
from reviewkit.formats.traces.turns import AgentTurn, Line, reading, string

KNOWLEDGE_BASE = "knowledge_base"
_EVENTS = {"trace", "chunk", "returnControl", "files", "inputText"}
_INVOCATION = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Messages are logged as Java prints them.
_PRINTED_TEXT = re.compile(r"\[\{text=(.*), type=text\}\]", re.DOTALL)
_NOT_BASE64 = "The chunk’s “bytes” are not UTF-8 text in base64. Save them with base64.b64encode."
_ADD_QUESTION = 'To give it, put a line {"inputText": "…"} before the turn’s events.'
_EXCERPT = 200


def is_event(record: Record) -> bool:
    trace, chunk = record.get("trace"), record.get("chunk")
    return (isinstance(trace, dict) and {"trace", "sessionId"} <= trace.keys()) or (
        isinstance(chunk, dict) and "bytes" in chunk
    )


def turns(lines: Iterable[Line]) -> Iterator[AgentTurn]:
    """One file's. A turn's steps share the start of their trace id; a collaborator's have their own."""
    invocations: list[_Invocation] = []
    for line in lines:
        with reading(line):
            if not invocations or invocations[-1].ends_before(line.record):
                invocations.append(_Invocation(line))
            invocations[-1].take(line)
    for invocation in invocations:
        with reading(invocation.start):
            turn = invocation.turn()
        yield turn


def _step(event: Record) -> tuple[str, Record, str]:
    """A trace's kind, its body and its trace id."""
    [(kind, body)] = event["trace"].items()
    parts = [body, *(part for part in body.values() if isinstance(part, dict))]
    return kind, body, next((string(part["traceId"]) for part in parts if "traceId" in part), "")


def _is_own(event: Record) -> bool:
    return len(event.get("callerChain") or ()) < 2 and not event.get("collaboratorName")


class _Invocation:
    def __init__(self, start: Line) -> None:
        self.start = self.last_chunk = start
        self.id = self.answer = self.question = ""
        self.about: Record = {}
        self.model: str | None = None
        self.chunks: list[bytes] = []
        self.calls: list[ToolCall] = []
        self.waiting: dict[tuple[str, str], list[ToolCall]] = {}
        self.rationales: dict[str, str] = {}
        self.collaborators: dict[str, str] = {}
        self.retrieved: list[Record] = []
        self.citations: list[Record] = []
        self.notes: list[str] = []

    def ends_before(self, record: Record) -> bool:
        if "trace" not in record or not _is_own(record["trace"]):
            return "inputText" in record
        named = _INVOCATION.match(_step(record["trace"])[2])
        return named[0] != self.id if named and self.id else bool(self.chunks and self.answer)

    def take(self, line: Line) -> None:
        record = line.record
        if errors := [name for name in record if name.endswith("Exception")]:
            self.notes.append(f"The stream ended with an error ({errors[0]}).")
        elif not record.keys() & _EVENTS:
            raise KeyError("trace")
        if "inputText" in record:
            self.question = string(record["inputText"])
        if "chunk" in record:
            self.last_chunk = line
            self.chunks.append(_bytes(line))
            self.citations += (record["chunk"].get("attribution") or {}).get("citations") or []
        if "trace" in record:
            self._trace(record["trace"])

    def _trace(self, event: Record) -> None:
        kind, body, trace_id = _step(event)
        own = _is_own(event)
        if own:
            self.about = self.about or event
            self.id = self.id or (named[0] if (named := _INVOCATION.match(trace_id)) else "")
        if kind == "failureTrace":
            self.notes.append(f"The agent failed: {body.get('failureReason')}")
        if own and kind == "orchestrationTrace" and (given := body.get("modelInvocationInput")):
            self.model = self.model or given.get("foundationModel")
            self.question = self.question or ("" if self.calls else _question(given.get("text")))
        if "rationale" in body:
            caller = self.collaborators.get((event.get("callerChain") or [{}])[-1].get("agentAliasArn", ""))
            self.rationales[trace_id] = (f"({caller}) " if caller else "") + string(body["rationale"]["text"])
        if "invocationInput" in body:
            self._call(body["invocationInput"])
        if "observation" in body:
            self._observe(body["observation"], own)

    def _call(self, given: Record) -> None:
        if action := given.get("actionGroupInvocationInput"):
            name = action.get("function") or f"{action.get('verb', '').upper()} {action['apiPath']}".strip()
            bodies = ((action.get("requestBody") or {}).get("content") or {}).values()
            parameters = [*(action.get("parameters") or ()), *(each for body in bodies for each in body)]
            tool, arguments = "action", {string(each["name"]): each.get("value") for each in parameters}
        elif arguments := given.get("knowledgeBaseLookupInput", {}):
            tool = name = KNOWLEDGE_BASE
        elif arguments := given.get("codeInterpreterInvocationInput", {}):
            tool = name = "code_interpreter"
        elif other := given.get("agentCollaboratorInvocationInput"):
            tool = name = other["agentCollaboratorName"]
            self.collaborators[other.get("agentCollaboratorAliasArn") or name] = name
            arguments = {key: value for key, value in other.get("input", {}).items() if key != "type"}
        elif given.get("invocationType") == "FINISH":
            return
        else:
            raise KeyError("actionGroupInvocationInput")
        call = ToolCall(name=string(name), arguments=arguments)
        if rationale := self.rationales.get(given["traceId"]):
            call["rationale"] = rationale
        self.calls.append(call)
        self.waiting.setdefault((given["traceId"], tool), []).append(call)

    def _observe(self, seen: Record, own: bool) -> None:
        if "finalResponse" in seen:
            self.answer = string(seen["finalResponse"].get("text", "")) if own else self.answer
            return
        result: object
        if (output := seen.get("knowledgeBaseLookupOutput")) is not None:
            found = output.get("retrievedReferences") or []
            self.retrieved += found
            texts = (" ".join(bedrock_inputs.passage(each)["text"].split()) for each in found)
            excerpts = (f"– {text[:_EXCERPT]}{'…' * (len(text) > _EXCERPT)}" for text in texts)
            tool, result = KNOWLEDGE_BASE, "\n".join([count(len(found), "passage"), *excerpts])
        elif output := seen.get("agentCollaboratorInvocationOutput"):
            tool, result = output["agentCollaboratorName"], output["output"].get("text", output["output"])
        elif output := seen.get("codeInterpreterInvocationOutput"):
            tool, result = "code_interpreter", output.get("executionError") or output.get("executionOutput")
        else:
            output = seen.get("actionGroupInvocationOutput") or seen.get("repromptResponse") or {}
            tool, result = "action", output.get("text")
        # Calls made at once share a trace id, and their results are taken to come in the same order.
        if waiting := self.waiting.get((seen["traceId"], tool)):
            waiting.pop(0)["result"] = text_of(result)
        elif output and "repromptResponse" not in seen:
            self.notes.append("A tool’s result has no call before it, and was left out.")

    def turn(self) -> AgentTurn:
        try:
            answer = b"".join(self.chunks).decode() or self.answer
        except UnicodeDecodeError:
            raise refusal(_NOT_BASE64, self.last_chunk.file, self.last_chunk.row) from None
        question = self.question
        if not question and self.calls and self.calls[0]["name"] == KNOWLEDGE_BASE:
            question = string(self.calls[0]["arguments"].get("text", ""))
            self.notes.append(
                f"The question is not in the trace, so the first search stands in. {_ADD_QUESTION}"
            )
        elif not question:
            self.notes.append(f"The question is not in the trace. {_ADD_QUESTION}")
        if not answer:
            self.notes.append("The turn ends without an answer.")
        output = {"text": answer, "retrievedPassages": {"retrievalResults": self.retrieved}}
        response = replace(
            bedrock_inputs.rag_response(output | {"citations": self.citations}),
            system=string(self.about.get("agentId", DEFAULT_SYSTEM)),
            model=self.model and string(self.model),
            tool_calls=self.calls,
        )
        session, time = (text_of(self.about.get(name)) for name in ("sessionId", "eventTime"))
        id = self.id or content_id(question, (), [session, time, answer])
        return AgentTurn(self.start, id, session or id, time, question or None, response, self.notes)


def _bytes(line: Line) -> bytes:
    given = string(line.record["chunk"]["bytes"])
    try:
        if given.startswith(("b'", 'b"')):  # as json.dumps(event, default=str) writes them
            return bytes(ast.literal_eval(given))
        return base64.b64decode(given, validate=True)
    except (ValueError, SyntaxError):
        raise refusal(_NOT_BASE64, line.file, line.row) from None


def _question(prompt: object) -> str:
    """The trace has no field for the question, but the model's first prompt ends with it."""
    request = structure(prompt)
    messages = request.get("messages", ()) if isinstance(request, dict) else ()
    asked = next((each["content"] for each in reversed(messages) if each.get("role") == "user"), "")
    if isinstance(asked, list):
        return "\n".join(block["text"] for block in asked if block.get("text"))
    return printed[1] if (printed := _PRINTED_TEXT.fullmatch(asked)) else string(asked)
