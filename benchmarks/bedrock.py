"""Planning and importing Bedrock jobs, through the services that the page calls and through the command.

Each answer has five passages of 400 characters and a citation, and is scored on three metrics. Importing
counts reading the output and storing its ratings, and not the download.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import func, select, update

from reviewkit.db import tables as t
from reviewkit.domain.bedrock.spec import Spec
from reviewkit.domain.items import Item, Passage, Response
from reviewkit.domain.settings import Settings
from reviewkit.formats.batch import File
from reviewkit.formats.bedrock_jobs.results import read_output
from reviewkit.services.bedrock import attaching, planning, submissions
from reviewkit.services.bedrock.importing import store_output
from reviewkit.services.context import open_workspace
from reviewkit.services.imports import ensure_dataset
from reviewkit.services.imports.items import store_items
from tests.fakes.bedrock_rows import Job
from tests.harness import COMMAND, OFFLINE

PROMPTS = int(sys.argv[1]) if sys.argv[1:] else 10_000
TARGET_SECONDS = 3 * max(1, PROMPTS / 10_000)
METRICS = ["Builtin.Correctness", "Builtin.Faithfulness", "Acceptable"]
SETTINGS = {
    "evaluator": "amazon.nova-pro-v1:0",
    "role_arn": "arn:aws:iam::111122223333:role/r",
    "s3_uri": "s3://bucket",
}


@contextmanager
def timed(what: str) -> Iterator[None]:
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    seconds, cpu = time.perf_counter() - start, sum(os.times()[:4]) - cpu
    verdict = "met" if seconds < TARGET_SECONDS else "MISSED"
    print(f"{what:<34}{seconds:6.2f} s ({cpu:.2f} s of CPU); under {TARGET_SECONDS:g} s: {verdict}")


def items() -> list[Item]:
    rng = random.Random(1)

    def text(length: int) -> str:
        return rng.randbytes(length // 2).hex(" ", 3)[:length]

    def answer(words: str) -> Response:
        passages = [Passage(text=text(400)) for _ in range(5)]
        return Response("ours", words, passages=passages, citations=[{"text": words[:80], "passages": [2]}])

    questions = [text(80) for _ in range(PROMPTS // 2)]
    return [
        Item(str(n), rng.choice(questions), references=[text(120)], responses=[answer(text(300))])
        for n in range(PROMPTS)
    ]


def main(home: Path) -> None:
    ctx = open_workspace(Settings(home=home, database_url=None))
    with ctx.db.write() as conn:
        dataset_id = ensure_dataset(conn, "answers")
        store_items(conn, dataset_id, items())
    print(f"{PROMPTS:,} prompts")
    with timed("Plan"):
        plan = planning.plan(ctx, dataset_id, Spec.parse({"job_type": "rag", **SETTINGS}), METRICS)
        plan.files()
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
    options += [f"--metric={name}" for name in METRICS]
    with timed("Plan, as a command with start-up"):
        command = [
            *COMMAND,
            "bedrock",
            "plan",
            "--dataset=answers",
            "--job-type=rag",
            f"--out={home}",
            *options,
        ]
        subprocess.run(command, env={**OFFLINE, "REVIEWKIT_HOME": str(home)}, check=True, capture_output=True)

    files = []
    for part in plan.parts:
        job = Job(part.request, [json.loads(line) for line in part.upload.lines])
        lines = [json.dumps(job.output(row, lambda *_: 1)) for row in reversed(job.rows)]
        files.append(File("output.jsonl", "\n".join(lines).encode()))
    with ctx.db.write() as conn:
        submissions.enqueue(conn, ctx, plan, "us-east-1")
        conn.execute(update(t.bedrock_job).values(status="importing", ending="Completed"))
    with timed("Import"):
        for job_id, file in enumerate(files, 1):
            with ctx.db.write() as conn:
                store_output(conn, ctx, job_id, read_output([file]))
    with timed("Attach from files"):
        attaching.attach_files(ctx, "answers", files)
    with ctx.db.read() as conn:
        assert conn.scalar(select(func.count(t.rating.c.value))) == 2 * PROMPTS * len(METRICS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
