"""Timing Retrieve, at one setting or over a grid of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import cycle, islice
from random import Random
from time import perf_counter

import numpy as np
import pandas as pd
from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.items import Passage
from reviewkit.domain.permissions import Permission
from reviewkit.domain.prompts import CHARACTERS_PER_TOKEN
from reviewkit.domain.retrieval_labels import Labels
from reviewkit.domain.retrieval_trials import Search, Trial
from reviewkit.formats.bedrock_inputs import passage
from reviewkit.formats.cells import count
from reviewkit.providers.errors import Blocked, Busy, ServiceError
from reviewkit.providers.knowledge_base import LONGEST_QUESTION, Client
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.retrieval.filling import Progress, Question, load_questions
from reviewkit.services.retrieval.rankings import graded
from reviewkit.stats.retrieval import NO_QUESTIONS, percentile, score

MAX_CALLS = 100_000


@dataclass(frozen=True)
class Plan:
    searches: Sequence[Search]
    timed_calls: int
    """For each setting."""
    labels: Labels | None = None
    """With them, recall is measured too."""

    def __post_init__(self) -> None:
        if self.timed_calls < 1 or not 1 <= self.calls <= MAX_CALLS:
            raise ReviewkitError(f"Choose at least one setting, and from 1 to {MAX_CALLS:,} calls in all.")

    @property
    def calls(self) -> int:
        return sum(self.timed_calls + search.concurrency for search in self.searches)

    def __str__(self) -> str:
        concurrency = self.searches[0].concurrency
        return (
            f"This makes {count(self.calls, 'Retrieve call')} to AWS, {concurrency} at a time: "
            f"{count(len(self.searches), 'setting')}, each with {concurrency} to warm up and "
            f"{self.timed_calls:,} timed."
        )


@dataclass(frozen=True)
class _Call:
    question: Question
    milliseconds: float
    passages: list[Passage]
    error: ServiceError | None = None


@needs(Permission.EDIT)
def run(ctx: Context, dataset_id: int, plan: Plan, progress: Progress = lambda *_: None) -> list[Trial]:
    """Every setting gets the same random questions, and its trial is stored as soon as it ends."""
    questions, started, trials = _questions(ctx, dataset_id, plan), now(), list[Trial]()
    total = len(plan.searches) * plan.timed_calls
    for search in plan.searches:
        trial = _trial(
            search, questions, plan, lambda n, _: progress(len(trials) * plan.timed_calls + n, total)
        )
        with ctx.db.write() as conn:
            name = fetch(conn, t.dataset, dataset_id).name
            add(conn, t.retrieval_trial, dataset_id=dataset_id, started_at=started, trial=trial.model_dump())
            audit(conn, ctx, "knowledge_base.time", name, knowledge_base=search.id, setting=search.label)
        trials.append(trial)
    return trials


@needs(Permission.READ)
def history(ctx: Context, dataset_id: int) -> dict[datetime, list[Trial]]:
    """The trials that were run together, by when they started, the newest first."""
    query = select(*t.retrieval_trial.c["started_at", "trial"]).filter_by(dataset_id=dataset_id)
    found: dict[datetime, list[Trial]] = {}
    with ctx.db.read() as conn:
        for started, trial in conn.execute(query.order_by(t.retrieval_trial.c.id)):
            found.setdefault(started, []).append(Trial.parse(trial))
    return dict(reversed(found.items()))


def _questions(ctx: Context, dataset_id: int, plan: Plan) -> list[Question]:
    with ctx.db.read() as conn:
        questions = load_questions(conn, dataset_id, plan.searches[0])
    questions = [each for each in questions if len(each.text) <= LONGEST_QUESTION]
    if labels := plan.labels:
        questions = [
            each
            for each in questions
            if any(label.grade >= labels.relevant_from for label in labels.by_question.get(each.id, ()))
        ]
    if not questions:
        raise ReviewkitError(NO_QUESTIONS if plan.labels else "Every question is too long for Bedrock.")
    return Random(0).sample(questions, len(questions))


def _trial(search: Search, questions: list[Question], plan: Plan, progress: Progress) -> Trial:
    call, timed = partial(_call, Client(search, retries=False)), list[_Call]()
    pool = ThreadPoolExecutor(search.concurrency)
    try:
        # The first calls open connections and fetch credentials. They take questions from the other end.
        list(pool.map(call, islice(cycle(reversed(questions)), search.concurrency)))
        for each in pool.map(call, islice(cycle(questions), plan.timed_calls)):
            timed.append(each)
            if len(timed) % 10 == 0:
                progress(len(timed), plan.timed_calls)
    finally:
        pool.shutdown(cancel_futures=True)
    answered = [each for each in timed if not each.error]
    errors = [each.error for each in timed if each.error]
    throttled = sum(isinstance(error, Busy) for error in errors)
    times = np.array([each.milliseconds for each in answered])
    characters = sum(len(found["text"]) for each in answered for found in each.passages)
    return Trial(
        search=search,
        calls=len(timed),
        warm_up=search.concurrency,
        throttled=throttled,
        failed=len(errors) - throttled,
        error=next((str(error) for error in errors if not isinstance(error, Busy)), ""),
        p50=percentile(times, 0.5),
        p95=percentile(times, 0.95),
        p99=percentile(times, 0.99),
        recall=_recall(answered, plan.labels, search.results),
        tokens=characters / CHARACTERS_PER_TOKEN / len(answered) if answered else None,
    )


def _call(client: Client, question: Question) -> _Call:
    started = perf_counter()
    try:
        results = client.retrieve(question.text, question.filter)
    except Blocked:
        raise
    except ServiceError as error:
        return _Call(question, 0, [], error)
    return _Call(question, (perf_counter() - started) * 1000, list(map(passage, results)))


def _recall(answered: list[_Call], labels: Labels | None, k: int) -> Figure:
    """Of the questions that were answered: a throttled call says nothing about the ranking."""
    if not (labels and answered):
        return Figure.undefined("No call was answered." if labels else "It was not measured.")
    retrieved = {each.question.id: each.passages for each in answered}
    groups = pd.Series({each.question.id: each.question.group for each in answered})
    return score(graded("", retrieved.items(), labels, groups.to_frame("group")), k).figures["recall"]
