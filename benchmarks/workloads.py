"""Simulated answers and ratings of any size, for the benchmarks."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pandas as pd

from reviewkit.domain.settings import Settings
from reviewkit.formats.batch import File
from reviewkit.formats.read import read
from reviewkit.services import imports
from reviewkit.services.context import Context, open_workspace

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
            "reference_sources": [f"{n // shape.systems % 10}.pdf"],
            "topic": f"topic-{n // shape.systems % 7}",
        }
        for n, pick in enumerate(picks)
    )
    return b"\n".join(map(orjson.dumps, rows))


def ratings_file(shape: Shape) -> bytes:
    """Two judges' scores of each answer, with reasons, and three people's of nine answers in ten.

    With several criteria, each answer is rated on one of them.
    """
    rng = np.random.default_rng(1)
    answer, seat = np.divmod(np.arange(shape.answers * 5), 5)
    quality = rng.uniform(1, 5, shape.answers)[answer]
    person = (rng.integers(shape.reviewers, size=shape.answers)[answer] + seat) % shape.reviewers
    table = {
        "item_id": np.char.add("q", (answer // shape.systems).astype(str)),
        "system": np.char.add("system-", (answer % shape.systems).astype(str)),
        "metric": np.char.add("criterion-", (answer // shape.systems % shape.criteria).astype(str)),
        "rater": np.where(
            seat < 3, np.char.add("simulated-", person.astype(str)), np.char.add("judge-", seat.astype(str))
        ),
        "kind": np.where(seat < 3, "human", "judge"),
        "score": (quality + rng.normal(0, 0.6, len(answer))).round().clip(1, 5).astype(int),
        "note": np.where(seat < 3, "", rng.choice(_NOTES, len(answer))),
    }
    return pd.DataFrame(table)[(seat >= 3) | (answer % 10 > 0)].to_csv(index=False).encode()


def verdicts_file(shape: Shape) -> bytes:
    """On each question's pair of answers: one person's verdict, and a judge's in both orders."""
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
    return pd.DataFrame(table).to_csv(index=False).encode()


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


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
