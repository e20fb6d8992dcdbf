"""Every page and the everyday commands, on the demo and on large workspaces of several shapes.

    python -m benchmarks.pages [WORKSPACE ...]

A page is timed in Chromium, from the click to the end of its run: first with nothing in the server's memory,
then again. A page's other views are timed the same way.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import Locator, Page

from benchmarks.peers import seconds, start_rating
from benchmarks.workloads import DATASET, Shape, answers_file, load, ratings_file, verdict, workspace
from reviewkit import demo
from reviewkit.services.context import Context
from reviewkit.ui.navigation import SCREENS
from tests.harness import COMMAND, Server, chromium, new_page, settle

WORKSPACES = {
    "demo": (None, 0.5),
    "10k": (Shape(10_000), 0.5),
    "10k-long": (Shape(10_000, words=6_000), 0.5),
    "10k-criteria": (Shape(10_000, criteria=25), 0.5),
    "10k-reviewers": (Shape(10_000, reviewers=200), 0.5),
    "100k": (Shape(100_000), 1.5),
}
MAX_MEGABYTES = 1_000
# Notes when Streamlit's run last ended, by the page's own clock.
WATCH = """() => {
  addEventListener("pointerdown", () => { window.clicked = window.ended = performance.now(); }, true);
  new MutationObserver(() => { window.ended = performance.now(); })
    .observe(document.querySelector("[data-testid=stApp]"), { attributeFilter: ["data-test-script-state"] });
}"""


def click(page: Page, target: Locator) -> float:
    target.click()
    settle(page)
    assert not page.get_by_test_id("stException").count(), page.url
    return float(page.evaluate("window.ended - window.clicked")) / 1000


def visit_all(page: Page) -> Iterator[tuple[str, float]]:
    for screen in (*list(SCREENS.values())[1:], SCREENS["home"]):
        yield (
            screen.title,
            click(page, page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen.title)),
        )
        for view in page.locator(".st-key-choose-view button").all()[1:]:
            yield f"{screen.title}: {view.inner_text()}", click(page, view)


@contextmanager
def peak_memory(pid: int) -> Iterator[list[int]]:
    samples, stop = [0], threading.Event()

    def watch() -> None:
        while not stop.wait(0.1):
            samples.append(psutil.Process(pid).memory_info().rss >> 20)

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    stop.set()


def time_pages(home: Path, limit: float) -> None:
    with Server(home) as server, chromium() as browser, peak_memory(server.process.pid) as memory:
        page = new_page(browser, height=1200)
        page.goto(f"{server.url}/rate")
        settle(page)
        time.sleep(8)  # the server loads its libraries in the background, once
        page.evaluate(WATCH)
        first, again = dict(visit_all(page)), dict(visit_all(page))
    for name, took in first.items():
        print(
            f"  {name:34} {took:5.2f} s first, {again[name]:5.2f} s again  "
            f"{verdict(max(took, again[name]) < limit)}"
        )
    print(f"  Server's peak memory: {max(memory)} MB  {verdict(max(memory) < MAX_MEGABYTES)}")


def time_commands(home: Path, dataset: str, criterion: str) -> None:
    on = ["--dataset", dataset]
    for words in (
        ["--help"],
        ["dataset", "list"],
        ["dataset", "search", "clause 77", *on],
        ["export", "items", "--out", f"{home}/items.csv", *on],
        ["export", "ratings", "--out", f"{home}/ratings.csv", *on],
        ["inspect", f"{home}/ratings.csv"],
        ["agreement", f"{home}/ratings.csv"],
        ["agreement", *on],
        ["bias", "--metric", criterion, *on],
        ["round", "start", *on],
        ["round", "list", *on],
        ["workspace", "backup", f"{home}/backup.db"],
    ):
        env = {**os.environ, "REVIEWKIT_HOME": str(home)}
        took = seconds(
            lambda w=words, e=env: subprocess.run([*COMMAND, *w], env=e, check=True, capture_output=True)
        )
        print(f"  reviewkit {' '.join(words[:2]).replace(f'{home}/', ''):24} {took:5.2f} s")


def fill(ctx: Context, shape: Shape) -> None:
    for name, data in (("answers.jsonl", answers_file(shape)), ("ratings.csv", ratings_file(shape))):
        print(f"  Import {name}: {seconds(lambda n=name, d=data: load(ctx, n, d)):.2f} s")
    start_rating(ctx, 1, size=1_000)


def main() -> None:
    for name in sys.argv[1:] or WORKSPACES:
        shape, limit = WORKSPACES[name]
        print(f"{name} (target: {limit} s a page)")
        with workspace() as ctx:
            if shape:
                fill(ctx, shape)
            else:
                demo.load(ctx)
            time_pages(ctx.settings.home, limit)
            time_commands(
                ctx.settings.home, *((DATASET, "criterion-0") if shape else (demo.DATASET, "Correctness"))
            )


if __name__ == "__main__":
    main()
