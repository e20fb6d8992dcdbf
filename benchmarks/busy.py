"""Rating on the large workspace, on SQLite, while everything else goes on.

Twenty websocket reviewers rate every 2 s, and one more in Chromium. Meanwhile a lead opens Agreement again
and again, a judge run writes, and 100,000 more answers and their ratings are imported: once by the command,
and once through the upload page.
"""

import asyncio
import os
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, takewhile
from multiprocessing import Pipe, Process
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks import judge_run
from benchmarks.peers import lap
from benchmarks.reviewers import crowd, report
from benchmarks.workloads import DATASET, Shape, answers_file, load, ratings_file, workspace
from reviewkit.domain.runs import Plan
from reviewkit.services import access, datasets, judges, runs
from reviewkit.services.context import Context
from reviewkit.ui.session import COOKIE
from tests.factories import make_round, make_rubric
from tests.fakes.judges import FakeChat
from tests.harness import COMMAND, OFFLINE, Server, chromium, new_page
from tests.team import make_team, token_of

SHAPE, REVIEWERS, READING_SECONDS, TARGET_MB = Shape(100_000), 20, 5, 1_000
Finished = Callable[[], bool]


def read_agreement(server: Server, cookie: str, stop: threading.Event) -> list[float]:
    """The seconds that each visit took."""
    asked = {"page_name": "agreement", "query_string": f"dataset={DATASET}&criterion=criterion-0"}
    url, times = f"ws://127.0.0.1:{server.port}/_stcore/stream", []
    options = {"max_size": None, "proxy": None, "ping_interval": None}
    with connect(url, additional_headers={"Cookie": f"{COOKIE}={cookie}"}, **options) as socket:
        while not stop.wait(READING_SECONDS):
            start, shown = time.perf_counter(), b""
            socket.send(BackMsg(rerun_script=asked).SerializeToString())
            while not ForwardMsg.FromString(frame := socket.recv()).HasField("script_finished"):
                shown += frame
            assert b"Where they differ" in shown
            times.append(time.perf_counter() - start)
    return times


def by_command(ctx: Context, files: list[Path], _: Page, name: str) -> Finished:
    env = {**os.environ, "REVIEWKIT_HOME": str(ctx.settings.home)}
    process = subprocess.Popen([*COMMAND, "import", *files, "--dataset", name], env=env)
    return lambda: process.poll() is not None


def by_page(ctx: Context, files: list[Path], page: Page, name: str) -> Finished:
    page.locator("input[type=file]").set_input_files(files)
    button = page.get_by_role("button", name="Import", exact=True).and_(page.locator("[kind=primary]"))
    clicked = False

    def finished() -> bool:
        nonlocal clicked
        if not clicked and page.get_by_text("The first ratings").is_visible():
            clicked = button.click() is None
        return any(each.name == name for each in datasets.list_datasets(ctx))

    return finished


def measure(
    ctx: Context, env: dict[str, str], cookies: list[str], start_import: Callable[..., Finished]
) -> None:
    name, home = start_import.__name__.replace("_", " "), ctx.settings.home
    files = [home / f"{name}.jsonl", home / f"{name}.csv"]
    files[0].write_bytes(answers_file(SHAPE))
    files[1].write_bytes(ratings_file(SHAPE))
    lead, typist, *others = cookies
    stop = threading.Event()
    with Server(home, "--team", env=env) as server, chromium() as browser, ThreadPoolExecutor() as pool:
        uploading, card = pages = new_page(browser), new_page(browser)
        for page, cookie, path in zip(pages, (lead, typist), ("datasets?view=Import", ""), strict=True):
            page.context.add_cookies([{"name": COOKIE, "value": cookie, "url": server.url}])
            page.goto(f"{server.url}/{path}")
        card.locator(".question").wait_for()
        time.sleep(10)  # the server loads its libraries in the background, once
        rating = pool.submit(
            asyncio.run, crowd([server], others, lambda: takewhile(lambda _: not stop.is_set(), count()))
        )
        reading = pool.submit(read_agreement, server, lead, stop)
        try:
            time.sleep(3)
            start, finished, laps = time.perf_counter(), start_import(ctx, files, uploading, name), []
            children, beside = psutil.Process(server.process.pid).children, 0
            while not finished():
                with suppress(psutil.NoSuchProcess):
                    beside = max(beside, sum(each.memory_info().rss for each in children()))
                laps.append(lap(card, len(laps)))
            took = time.perf_counter() - start
        finally:
            stop.set()
        report(f"Importing {name}", ctx, *rating.result(), TARGET_MB)
        print(
            f"  The import took {took:.0f} s and Agreement {np.median(reading.result()):.1f} s (p50). "
            f"Key press to next item: {np.percentile(laps, 95):.0f} ms (p95 of {len(laps)}). "
            f"The server's child processes took {beside / 1e6:.0f} MB."
        )
    assert datasets.contents(ctx, datasets.find(ctx, name).id).answers == SHAPE.answers


def main() -> None:
    ours, theirs = Pipe()
    Process(target=judge_run.serve, args=(FakeChat, theirs), daemon=True).start()
    env, spec = ours.recv()
    os.environ.update(OFFLINE | env)
    for start_import in (by_command, by_page):
        with workspace() as ctx:
            load(ctx, "answers.jsonl", answers_file(SHAPE))
            dataset_id = load(ctx, "ratings.csv", ratings_file(SHAPE))
            make_team(ctx)
            links = [access.invite(ctx, "Lead", ["lead"])]
            links += [access.invite(ctx, f"Reviewer {number}") for number in range(1 + REVIEWERS)]
            cookies = [access.join(ctx.db, ctx.settings, token_of(link)) for link in links]
            people = [access.by_cookie(ctx.db, ctx.settings, cookie) for cookie in cookies[1:]]
            rubric = make_rubric(ctx)
            make_round(ctx, dataset_id, rubric, people, size=10_000)
            judge = judges.save(ctx, "Scripted", spec)
            run = runs.start(
                ctx, Plan(dataset_id=dataset_id, judge_version_id=judge.id, rubric_version_id=rubric.id)
            )
            measure(ctx, env, cookies, start_import)
            print(f"  The judge run wrote {runs.get(ctx, run.id).outcomes['scored']:,} scores.")


if __name__ == "__main__":
    main()
