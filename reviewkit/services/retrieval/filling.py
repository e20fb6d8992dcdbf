"""Asking a knowledge base a dataset's questions. What arrives is stored at once, and never asked again."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import Conflict, ReviewkitError
from reviewkit.domain.items import DEFAULT_SYSTEM, Item, Response
from reviewkit.domain.permissions import Permission
from reviewkit.domain.prompts import estimated_tokens
from reviewkit.domain.retrieval_filters import FILTER, Filter, all_of
from reviewkit.domain.retrieval_trials import Search
from reviewkit.formats.bedrock_inputs import rag_response
from reviewkit.formats.cells import count
from reviewkit.providers.errors import Blocked, Busy, ServiceError
from reviewkit.providers.knowledge_base import LONGEST_QUESTION, LONGEST_TO_GENERATE, Client
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.imports.items import store_items
from reviewkit.services.retrieval.rankings import filter_of

SETTINGS = "knowledge_base"
"""The field of an answer's metadata that says how it was retrieved."""
FAILURES_IN_A_ROW = 10
_PASSAGE_TOKENS = 300  # Bedrock's default chunk

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    group: str
    filter: Filter | None
    follows_up: bool


@dataclass(frozen=True)
class Plan:
    search: Search
    questions: list[Question]
    done: int
    too_long: int

    @property
    def calls(self) -> int:
        return len(self.questions) * (1 + bool(self.search.generator))

    def __str__(self) -> str:
        kinds = "one Retrieve and one RetrieveAndGenerate" if self.search.generator else "one Retrieve"
        follow_ups = sum(each.follows_up for each in self.questions)
        tokens = sum(estimated_tokens(q.text) + self.search.results * _PASSAGE_TOKENS for q in self.questions)
        sentences = [
            f"This makes {count(self.calls, 'call')} to AWS: {kinds} for each of "
            f"{count(len(self.questions), 'question')}, stored as the system “{self.search.system_name}”.",
            self.search.generator
            and f"The model reads about {tokens:,} tokens, at {_PASSAGE_TOKENS} a passage.",
            follow_ups and f"Asked without their earlier turns: {follow_ups:,}.",
            self.done and f"Already stored: {self.done:,}.",
            self.too_long and f"Left out as too long for Bedrock: {self.too_long:,}.",
        ]
        return " ".join(each for each in sentences if each)


@dataclass
class Filled:
    stored: int = 0
    left: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    """The error for each question's id."""
    stopped: str = ""

    def __str__(self) -> str:
        stored = f"Stored the results of {count(self.stored, 'question')}."
        error = self.stopped or next(iter(self.failed.values()), "")
        return f"{stored} {error} Run it again to ask the other {self.left:,}." if self.left else stored


@needs(Permission.EDIT)
def plan(ctx: Context, dataset_id: int, search: Search) -> Plan:
    """It calls nothing."""
    if search.system_name == DEFAULT_SYSTEM:
        raise ReviewkitError("Give the system a name of its own.")
    stored = select(t.item.c.key, t.response.c.metadata).join_from(t.item, t.response)
    stored = stored.where(t.item.c.dataset_id == dataset_id, t.response.c.system == search.system_name)
    with ctx.db.read() as conn:
        done = {key: metadata.get(SETTINGS) for key, metadata in conn.execute(stored)}
        questions = load_questions(conn, dataset_id, search)
    settings = _settings(search)
    if any(each != settings for each in done.values()):
        raise Conflict(
            f"The system “{search.system_name}” already has results that came from other settings. "
            "A changed pipeline is a new system: give it a new name."
        )
    # Carry on after the last success, so that questions which always fail cannot hold up the rest.
    start = max((place for place, each in enumerate(questions) if each.id in done), default=0)
    waiting = [each for each in questions[start:] + questions[:start] if each.id not in done]
    longest = LONGEST_TO_GENERATE if search.generator else LONGEST_QUESTION
    fitting = [each for each in waiting if len(each.text) <= longest]
    return Plan(search, fitting, len(done), len(waiting) - len(fitting))


@needs(Permission.EDIT)
def fill(ctx: Context, dataset_id: int, search: Search, progress: Progress = lambda *_: None) -> Filled:
    """However it ends, calls that are under way are waited for and stored."""
    questions, client = plan(ctx, dataset_id, search).questions, Client(search)
    filled, in_a_row = Filled(), 0
    arrived: deque[Item] = deque()

    def ask(question: Question) -> None:
        nonlocal in_a_row
        if filled.stopped:
            return
        try:
            arrived.append(Item(question.id, responses=[_response(client, search, question)]))
            in_a_row = 0
        except ServiceError as error:
            filled.failed[question.id] = str(error)
            in_a_row += 1
            if isinstance(error, Blocked | Busy) or in_a_row >= FAILURES_IN_A_ROW:
                filled.stopped = str(error)

    def save() -> None:
        if items := list(arrived):
            filled.stored += _store(ctx, dataset_id, search, items)
            for _ in items:
                arrived.popleft()

    pool = ThreadPoolExecutor(search.concurrency)
    try:
        waiting = {pool.submit(ask, question) for question in questions}
        while waiting:
            finished, waiting = wait(waiting, timeout=0.5)
            save()
            progress(filled.stored, len(questions))
            for each in finished:
                each.result()
    finally:
        pool.shutdown(cancel_futures=True)
        save()
    filled.left = len(questions) - filled.stored
    return filled


def load_questions(conn: Connection, dataset_id: int, search: Search) -> list[Question]:
    """Each with its own filter as well as the search's."""
    query = select(*t.item.c["key", "prompt", "group_key", "metadata", "earlier_turns"]).filter_by(
        dataset_id=dataset_id
    )
    questions = [
        Question(key, prompt, group, all_of(filter_of(key, metadata), search.filter), turns > 0)
        for key, prompt, group, metadata, turns in conn.execute(query.order_by(t.item.c.id))
        if prompt
    ]
    if not questions:
        raise ReviewkitError("This dataset has no questions with text. Import them first.")
    return questions


def _settings(search: Search) -> dict[str, Any]:
    return search.model_dump(exclude={"system", "concurrency", "region"}, exclude_defaults=True)


def _response(client: Client, search: Search, question: Question) -> Response:
    """RetrieveAndGenerate reports only the passages that it cites, so the ranking takes a call of its own."""
    output = {"retrievedResults": {"retrievalResults": client.retrieve(question.text, question.filter)}}
    if search.generator:
        output |= client.generate(question.text, question.filter)
    metadata = {SETTINGS: _settings(search)} | ({FILTER: question.filter} if question.filter else {})
    return replace(
        rag_response(output), system=search.system_name, model=search.generator or None, metadata=metadata
    )


def _store(ctx: Context, dataset_id: int, search: Search, items: list[Item]) -> int:
    with ctx.db.write() as conn:
        name = fetch(conn, t.dataset, dataset_id, lock=True).name
        query = select(t.item.c.key, t.response.c.system).join_from(t.item, t.response)
        query = query.where(t.item.c.dataset_id == dataset_id, t.item.c.key.in_([each.id for each in items]))
        present = {(key, system) for key, system in conn.execute(query)}
        # Naming the default answer keeps ratings that wait for its text from passing to the new one.
        new = [
            replace(each, responses=each.responses + [Response()] * ((each.id, DEFAULT_SYSTEM) in present))
            for each in items
            if (each.id, search.system_name) not in present
        ]
        store_items(conn, dataset_id, new)
        audit(conn, ctx, "dataset.fill", name, system=search.system_name, answers=len(new))
    return len(items)
