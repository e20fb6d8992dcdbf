"""Simulated answers, ratings and traces of any size for the benchmarks, and what measures them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pandas as pd
import psutil

from reviewkit.domain.settings import Settings
from reviewkit.formats.batch import File
from reviewkit.formats.read import read
from reviewkit.services import imports
from reviewkit.services.context import Context, open_workspace
from tests.fakes.agentcore import turn_spans

DATASET = "bench"
_WORDS = np.array(
    str.split("cover roof water claim limit the a of is paid within days unless home and not loss")
)
_NOTES = ["The figure is another plan's.", "No source has that claim.", "It leaves out the condition."]


@dataclass(frozen=True)
class Shape:
    answers: int
    systems: int = 2
    words: int = 600
    """In an answer and its three passages together; 600 make about 3 KB."""
    criteria: int = 1
    reviewers: int = 3
    """Three of them rate each answer, and so do two judges."""


def answers_file(shape: Shape) -> bytes:
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(_WORDS, shape.words // 4)) + "." for _ in range(1_000)]
    picks = rng.integers(len(texts), size=(shape.answers, 4)).tolist()
    rows = (
        {
            "item_id": f"q{n // shape.systems}",
            "system": f"system-{n % shape.systems}",
            "question": f"What does clause {n // shape.systems} say?",
            "answer": texts[pick[0]],
            "passages": [{"text": texts[each], "source": f"{each % 10}.pdf"} for each in pick[1:]],
            "reference": "It is covered.",
            "reference_sources": [f"{n // shape.systems % 10}.pdf"],
            "topic": f"topic-{n // shape.systems % 7}",
        }
        for n, pick in enumerate(picks)
    )
    return b"\n".join(map(orjson.dumps, rows))


def scores(shape: Shape, answer: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of these answers' numbers, a rater's noisy view of its quality."""
    quality = np.random.default_rng(3).uniform(1, 5, shape.answers)[answer]
    return (quality + rng.normal(0, 0.6, len(answer))).round().clip(1, 5).astype(int)


def ratings_file(shape: Shape) -> bytes:
    """Two judges' scores of each answer, with reasons, and three people's on nine questions in ten.

    With several criteria, each answer is rated on one. The tenth question, which is left for sealed
    samples, always has the first.
    """
    rng = np.random.default_rng(1)
    answer, seat = np.divmod(np.arange(shape.answers * 5), 5)
    question = answer // shape.systems
    is_open = question % 10 > 0
    person = (rng.integers(shape.reviewers, size=shape.answers)[answer] + seat) % shape.reviewers
    table = {
        "item_id": np.char.add("q", question.astype(str)),
        "system": np.char.add("system-", (answer % shape.systems).astype(str)),
        "metric": np.char.add("criterion-", (is_open * question // 10 % shape.criteria).astype(str)),
        "rater": np.where(
            seat < 3, np.char.add("simulated-", person.astype(str)), np.char.add("judge-", seat.astype(str))
        ),
        "kind": np.where(seat < 3, "human", "judge"),
        "score": scores(shape, answer, rng),
        "note": np.where(seat < 3, "", rng.choice(_NOTES, len(answer))),
    }
    return pd.DataFrame(table)[(seat >= 3) | is_open].to_csv(index=False).encode()


def verdicts_file(shape: Shape) -> bytes:
    """A judge's verdicts in both orders on each question's pair, and one person's on nine in ten."""
    rng = np.random.default_rng(2)
    question, seat = np.divmod(np.arange(shape.answers // shape.systems * 3), 3)
    lead = rng.normal(size=len(question) // 3)[question] + rng.normal(0, 0.7, len(question))
    table = {
        "item_id": np.char.add("q", question.astype(str)),
        "rater": np.where(seat == 0, "simulated-0", "judge-3"),
        "kind": np.where(seat == 0, "human", "judge"),
        "order": np.where(seat == 2, "BA", "AB"),
        "winner": np.where(lead > 0, "A", "B"),
    }
    return pd.DataFrame(table)[(seat > 0) | (question % 10 > 0)].to_csv(index=False).encode()


def traces_file(shape: Shape) -> bytes:
    """An agent's spans: a turn for every ten answers, two to a conversation. One in five omits a check."""
    turns = (
        turn_spans(f"chat-{n // 2}", n % 2, f"Refund order {n}.", ["check", "refund"][n % 5 == 0 :])
        for n in range(shape.answers // 10)
    )
    return b"\n".join(orjson.dumps(span) for turn in turns for span in turn)


def expected_tools_file(shape: Shape) -> bytes:
    rows = (f'Refund order {n}.,"check,refund"' for n in range(shape.answers // 10))
    return "\n".join(["question,expected_tools", *rows]).encode()


def load(ctx: Context, name: str, data: bytes) -> int:
    """Import a file as the upload page does. Returns the dataset's id."""
    return imports.store(
        ctx, read([File(name, data)]), imports.Target(DATASET, random_sample=True)
    ).dataset_id


@contextmanager
def workspace() -> Iterator[Context]:
    """An empty workspace that is deleted afterwards."""
    with TemporaryDirectory() as home:
        ctx = open_workspace(Settings(home=Path(home), database_url=None))
        yield ctx
        ctx.db.engine.dispose()


def seconds(
    work: Callable[..., object],
    *arguments: object,
    repeats: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The fastest of the repeats."""
    times = []
    for _ in range(repeats):
        start = clock()
        work(*arguments)
        times.append(clock() - start)
    return min(times)


@contextmanager
def peak_memory(pid: int) -> Iterator[list[int]]:
    """The process's megabytes, sampled until the block ends."""
    samples, stop = [psutil.Process(pid).memory_info().rss >> 20], threading.Event()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not stop.wait(0.05):
                samples.append(psutil.Process(pid).memory_info().rss >> 20)

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    stop.set()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
