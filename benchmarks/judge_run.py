"""How near a judge run comes to concurrency ÷ latency through each SDK, and what a large run costs."""

import multiprocessing
import os
import tempfile
import threading
import time
from contextlib import closing
from multiprocessing.connection import Connection
from pathlib import Path

from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.runs import Plan
from reviewkit.domain.settings import Settings
from reviewkit.services import judges, runs
from reviewkit.services.context import Context, open_workspace
from reviewkit.worker.loop import Worker, wait_for
from tests import harness
from tests.factories import answer_rows, import_files, jsonl, make_dataset, make_rubric
from tests.fakes.judges import FakeChat, FakeConverse, verdict

CONCURRENCY, LATENCY, CALLS, TARGET = 32, 0.2, 1_920, 0.9
LARGE, START_SECONDS = 100_000, 3


def serve(fake_type: type[FakeChat | FakeConverse], pipe: Connection) -> None:
    """In a process of its own, as a real endpoint is."""
    with fake_type(lambda _: verdict(4, "The passages support it. " * 12), LATENCY) as fake:
        pipe.send((fake.env, fake.spec()))
        pipe.recv()


def plan_for(ctx: Context, judge_id: int, dataset_id: int) -> Plan:
    rubric_id = make_rubric(ctx).id
    return Plan(
        dataset_id=dataset_id, judge_version_id=judge_id, rubric_version_id=rubric_id, concurrency=CONCURRENCY
    )


def throughput(home: Path, env: dict[str, str], spec: JudgeSpec) -> float:
    """Calls a second, from the worker's start to the last stored rating. The SDK is already imported."""
    os.environ.update(env)
    ctx = open_workspace(Settings(home=home, database_url=None))
    rows = [row | {"passages": ["A sentence of the policy. " * 40] * 3} for row in answer_rows(CALLS)]
    dataset_id = import_files(ctx, {"answers.jsonl": jsonl(rows)}).dataset_id
    judge = judges.save(ctx, "Scripted", spec)
    judges.complete(ctx, judge.id, "Hello.")
    run = runs.start(ctx, plan_for(ctx, judge.id, dataset_id))
    began = time.perf_counter()
    wait_for(ctx, run.id)
    seconds = time.perf_counter() - began
    assert runs.get(ctx, run.id).outcomes["scored"] == CALLS
    return CALLS / seconds


def large_run(home: Path) -> None:
    ctx = open_workspace(Settings(home=home, database_url=None))
    plan = plan_for(ctx, judges.find(ctx, "baseline").id, make_dataset(ctx, LARGE))
    began = time.perf_counter()
    run = runs.start(ctx, plan)
    seconds = time.perf_counter() - began
    print(
        f"Starting {LARGE:,} calls: {seconds:.2f} s; under {START_SECONDS} s: {met(seconds < START_SECONDS)}"
    )

    worker, waits = threading.Thread(target=wait_for, args=(ctx, run.id)), []
    began = time.perf_counter()
    worker.start()
    while worker.is_alive():
        asked = time.perf_counter()
        with ctx.db.write() as conn:
            waits.append(time.perf_counter() - asked)
            conn.execute(select(t.workspace))
        time.sleep(0.05)
    print(f"The baseline scores them in {time.perf_counter() - began:.1f} s")
    print(f"Meanwhile another writer waits {1000 * sorted(waits)[len(waits) * 95 // 100]:.0f} ms at p95")
    began = time.perf_counter()
    assert runs.get(ctx, run.id).outcomes["scored"] == LARGE
    print(f"Reading its progress: {1000 * (time.perf_counter() - began):.0f} ms")

    with closing(Worker(ctx)) as idle:
        began, cpu = time.perf_counter(), time.thread_time()
        for _ in range(6):
            idle.step()
        print(
            f"An idle worker uses {(time.thread_time() - cpu) / (time.perf_counter() - began):.2%} of a core"
        )


def met(reached: bool) -> str:
    return "met" if reached else "NOT met"


def main() -> None:
    os.environ.update(harness.OFFLINE)
    ideal = CONCURRENCY / LATENCY
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        for name, fake_type in {"Converse": FakeConverse, "OpenAI-compatible": FakeChat}.items():
            ours, theirs = multiprocessing.Pipe()
            server = multiprocessing.Process(target=serve, args=(fake_type, theirs), daemon=True)
            server.start()
            rate = throughput(Path(folder, name), *ours.recv())
            ours.send("stop")
            server.join()
            print(
                f"{name}: {rate:.0f} calls/s, {rate / ideal:.1%} of {ideal:.0f}; "
                f"{TARGET:.0%} or more: {met(rate >= TARGET * ideal)}"
            )
        large_run(Path(folder, "large"))


if __name__ == "__main__":
    main()
