"""Agent traces as items. A conversation may span files, as spans and their log events usually do."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reviewkit.domain.errors import BadFile, Problem
from reviewkit.formats.batch import Batch, Source
from reviewkit.formats.cells import count, structure
from reviewkit.formats.findings import refusal
from reviewkit.formats.roles import Roles
from reviewkit.formats.shelf import Shelf
from reviewkit.formats.tables import Table
from reviewkit.formats.traces import classic, spans
from reviewkit.formats.traces.turns import AgentTurn, Line, conversations

CLASSIC, SPANS = "Bedrock agent trace", "AgentCore spans"
_WRAPPERS = ("spans", "sessionSpans", "events")
_TELLTALES = {"trace", "chunk", "spanId", "span_id", "message", "@message", *_WRAPPERS}
_LOOKED_AT = 50
# As in our own exports, an answer may come without its question.
_ROLES = Roles({"": "response_metadata"})


@dataclass(frozen=True)
class TraceSource(Source):
    _turns: list[AgentTurn] = field(default_factory=list)
    """The underscore keeps the raw spans out of JSON output."""


def turns_in(batch: Batch) -> list[AgentTurn]:
    return [turn for source in batch.sources if isinstance(source, TraceSource) for turn in source._turns]


class Traces:
    """The traces among a batch's files."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._files: dict[str, tuple[Table, TraceSource]] = {}
        self._classic: dict[str, AgentTurn] = {}
        self._spans: list[Line] = []

    def take(self, table: Table) -> Source | None:
        """None unless the table is a trace. Raises BadFile."""
        if table.format not in ("json", "jsonl") or _TELLTALES.isdisjoint(table.cells):
            return None
        first = [record for _, record in _records(table, _LOOKED_AT) if isinstance(record, dict)]
        kind = (
            CLASSIC if any(map(classic.is_event, first)) else SPANS if any(map(spans.is_span, first)) else ""
        )
        if not kind:
            return None
        lines = [Line(table.file, row, record) for row, record in _records(table)]
        if odd := next((line for line in lines if not isinstance(line.record, dict)), None):
            raise refusal("This is not a trace record. Export it again.", odd.file, odd.row)
        if kind == CLASSIC:
            self._classic |= {turn.id: turn for turn in classic.turns(lines)}
        else:
            self._spans += lines
        source = TraceSource(table.file, kind, {}, {}, len(lines))
        self._files[table.file] = table, source
        return source

    def shelve(self) -> None:
        findings = self._shelf.findings
        try:
            from_spans = list(spans.turns(self._spans))
        except BadFile as error:
            findings.add(*error.problems)
            return
        if self._spans and not from_spans:
            message = (
                "No span here marks an agent, a model or a tool. Import spans together with their log events."
            )
            findings.add(Problem(message, self._spans[0].file))
        notes: Counter[tuple[str, str]] = Counter()
        for turn, item in (*conversations(self._classic.values()), *conversations(from_spans)):
            table, source = self._files[turn.start.file]
            source._turns.append(turn)
            self._shelf.add(item, table, turn.start.row, _ROLES)
            notes.update({(table.file, note) for note in turn.notes})
        findings.notes += [f"{file}, {count(n, 'turn')}: {note}" for (file, note), n in sorted(notes.items())]


def _records(table: Table, most: int | None = None) -> Iterator[tuple[int, Any]]:
    """The records with their rows, out of a wrapping object and out of CloudWatch's `message`."""
    cells = table.cells.iloc[:most]
    for row, *values in zip(cells.index.tolist(), *(cells[name].tolist() for name in cells), strict=True):
        record = {str(name): value for name, value in zip(cells, values, strict=True) if value is not None}
        wrapped = [record[name] for name in _WRAPPERS if isinstance(record.get(name), list)]
        for n, each in enumerate(wrapped[0][:most] if wrapped and not spans.is_span(record) else [record], 1):
            logged = each.get("message", each.get("@message")) if isinstance(each, dict) else None
            inner = each if logged is None or spans.is_span(each) else structure(logged)
            if not (
                isinstance(inner, str) and logged and not inner.lstrip().startswith("{")
            ):  # a plain log line
                yield (n if len(table.cells) == 1 else row), inner
