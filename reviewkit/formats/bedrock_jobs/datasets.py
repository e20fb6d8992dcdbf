"""Items as the rows of a job's dataset, in files of at most 1,000 prompts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from reviewkit.domain.bedrock.definition import JobType, folded_prompt, numbered_passages, with_passages
from reviewkit.domain.bedrock.spec import given
from reviewkit.domain.items import Item, Passage, Response, cited_text, ranked
from reviewkit.formats.bedrock_jobs import manifest
from reviewkit.formats.bedrock_jobs.manifest import Manifest
from reviewkit.formats.records import Record

MAX_PROMPTS = 1_000
MAX_TURNS = 5


@dataclass(frozen=True)
class Layout:
    job_type: JobType
    sources: Sequence[str]
    """What the request calls each of an item's responses. Empty where Bedrock generates them."""
    shown: frozenset[str]
    """Which of passages, citations, reference and reference_contexts the rows hold."""


@dataclass
class Upload:
    lines: list[bytes] = field(default_factory=list)
    manifest: Manifest = field(default_factory=dict)
    prompts: int = 0
    longest_prompt: int = 0

    @property
    def data(self) -> bytes:
        return b"\n".join([*self.lines, b""])


def turn_count(item: Item, job_type: JobType) -> int:
    """Only retrieve-and-generate rows have turns, each a question and its answer. Others fold them."""
    roles = [turn["role"] for turn in item.history]
    pairs = len(roles) // 2
    return 1 + pairs if job_type == "rag" and roles == ["user", "assistant"] * pairs else 1


def uploads(items: Sequence[Item], layout: Layout) -> list[Upload]:
    """Items that would make the same row share one, and a conversation's turns share its row."""
    generated = not layout.sources
    turns: dict[str, dict[str, Item]] = {}
    owners: dict[tuple[str, str], list[str]] = {}
    for item in items:
        sent = _as_sent(item, layout)
        key, detail = manifest.key(sent, generated=generated), manifest.detail(sent, generated=generated)
        turns.setdefault(key, {}).setdefault(detail, sent)
        owners.setdefault((key, detail), []).append(item.id)
    rows = {own: [*_earlier(turns[own[0]][own[1]], turns, layout), own] for own in owners}
    within_others = {earlier for row in rows.values() for earlier in row[:-1]}
    files = [Upload()]
    for own, row in rows.items():
        if own in within_others:
            continue
        if files[-1].prompts + len(row) > MAX_PROMPTS:
            files.append(Upload())
        file, said = files[-1], [turns[key][detail] for key, detail in row]
        for key, detail in row:
            file.manifest.setdefault(key, {}).setdefault(detail, []).extend(owners.pop((key, detail), ()))
        file.lines.append(orjson.dumps(_record(said, layout)))
        file.prompts += len(row)
        file.longest_prompt = max(file.longest_prompt, *(len((t.prompt or "").encode()) for t in said))
    return files


def _earlier(item: Item, turns: dict[str, dict[str, Item]], layout: Layout) -> Iterator[tuple[str, str]]:
    """The turns before this one: other items where they are such, and otherwise new entries of `turns`."""
    generated = not layout.sources
    for n in range(0, len(item.history), 2):
        question, answer = item.history[n : n + 2]
        responses = [Response(source, answer["text"]) for source in layout.sources]
        turn = Item("", question["text"], item.history[:n], responses=responses)
        key = manifest.key(turn, generated=generated)
        known = turns.setdefault(key, {manifest.detail(turn, generated=generated): turn})
        yield key, next(iter(known))


def _as_sent(item: Item, layout: Layout) -> Item:
    """The item as its row will be read back."""
    references = [text for text in item.references if text.strip()] if "reference" in layout.shown else []
    own = list(zip(layout.sources, item.responses, strict=False))
    if layout.job_type in ("model", "human"):
        passages = [numbered_passages(r) if "passages" in layout.shown else "" for _, r in own]
        shared = len(set(passages)) == 1
        texts = [cited_text(r) if "citations" in layout.shown else r.text or "" for _, r in own]
        responses = [
            Response(source, text if shared else with_passages(text, found))
            for source, text, found in zip(layout.sources, texts, passages, strict=True)
        ]
        prompt = folded_prompt(item, passages[0] if shared else "")
        joined = ["\n\n".join(references)] if references else []
        return Item(item.id, prompt, references=joined, metadata=item.metadata, responses=responses)
    responses = [
        replace(r, system=source) if layout.job_type == "rag" else Response(source, passages=r.passages)
        for source, r in own
    ]
    contexts = (
        list(filter(str.strip, item.reference_contexts)) if "reference_contexts" in layout.shown else []
    )
    if turn_count(item, layout.job_type) == 1:
        return Item(item.id, folded_prompt(item), [], references, contexts, responses=responses)
    return Item(item.id, item.prompt, item.history, references, contexts, responses=responses)


def _record(turns: Sequence[Item], layout: Layout) -> Record:
    if layout.job_type in ("rag", "retrieve"):
        return {"conversationTurns": [_turn(turn, layout.job_type) for turn in turns]}
    [item] = turns
    category = item.metadata.get("category")
    return given(
        prompt=item.prompt,
        referenceResponse="".join(item.references),
        category=category if isinstance(category, str) else None,
        modelResponses=[{"response": r.text, "modelIdentifier": r.system} for r in item.responses],
    )


def _turn(item: Item, job_type: JobType) -> Record:
    return given(
        prompt=_text(item.prompt),
        referenceResponses=[_text(text) for text in item.references],
        referenceContexts=[_text(text) for text in item.reference_contexts],
        output=item.responses and _output(item.responses[0], job_type),
    )


def _output(response: Response, job_type: JobType) -> Record:
    found = {"retrievalResults": [_passage(p) for p in ranked(response.passages)]}
    if job_type == "retrieve":
        return {"knowledgeBaseIdentifier": response.system, "retrievedResults": found}
    citations = []
    for citation in response.citations:
        start = max(0, (response.text or "").find(citation["text"]))
        span = {"start": start, "end": max(start, start + len(citation["text"]) - 1)}  # the end is inclusive
        citations.append(
            {
                "generatedResponsePart": {"textResponsePart": {"text": citation["text"], "span": span}},
                "retrievedReferences": [_passage(response.passages[n - 1]) for n in citation["passages"]],
            }
        )
    return {
        "text": response.text,
        "knowledgeBaseIdentifier": response.system,
        **given(modelIdentifier=response.model),
        "retrievedPassages": found,
        "citations": citations,
    }


def _passage(passage: Passage) -> Record:
    """Its metadata stays here: no judge reads it, and which values Bedrock accepts is not documented."""
    content = {"content": {"text": passage["text"]}}
    return {**content, "name": passage["source"]} if passage.get("source") else content


def _text(text: str | None) -> dict[str, Any]:
    return {"content": [{"text": text}]}
