"""Every page, and the commands whose work grows with the data, on the demo and on large workspaces.

    python -m benchmarks.pages [WORKSPACE ...]

A page is timed in Chromium, from the click to the end of its run: on its first visit, in the menu's
order, and then again. A page's other views are timed the same way.
"""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Locator, Page

from benchmarks.peers import start_rating
from benchmarks.workloads import (
    DATASET,
    Shape,
    answers_file,
    load,
    ratings_file,
    seconds,
    verdict,
    verdicts_file,
    workspace,
)
from reviewkit import demo
from reviewkit.demo.raters import JUDGES
from reviewkit.services import datasets, rounds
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
# ON stands for the dataset, and OUT for a scratch folder.
COMMANDS = """--help
dataset list
dataset search 'clause 77' ON
export items --out OUT/items.csv ON
export ratings --out OUT/ratings.csv ON
export verdicts --out OUT/verdicts.csv ON
inspect OUT/ratings.csv
agreement OUT/ratings.csv
agreement ON
pairwise OUT/verdicts.csv
pairwise ON
bias --metric METRIC ON
gate OUT/ratings.csv --judge JUDGE --min-kappa 0.6
results show ON
results items --metric METRIC ON
results trend --metric METRIC ON
results corrected --metric METRIC ON
improve themes JUDGE --metric METRIC ON
improve compare JUDGE --metric METRIC ON
improve remap JUDGE --metric METRIC ON
retrieval ON
round list ON
round reviewers ROUND ON
round disagreements ROUND ON
round start ON
workspace backup OUT/backup.db"""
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
        with suppress(psutil.NoSuchProcess):
            while not stop.wait(0.05):
                samples.append(psutil.Process(pid).memory_info().rss >> 20)

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    stop.set()


def time_pages(home: Path, limit: float) -> dict[str, float]:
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
    return first | {"server's memory": max(memory)}


def time_commands(home: Path, **names: str) -> dict[str, float]:
    found, env = {}, {**os.environ, "REVIEWKIT_HOME": str(home)}
    names = {"ON": f"--dataset={names.pop('DATASET')}", **names}
    for line in COMMANDS.splitlines():
        words = [names.get(word, word.replace("OUT", str(home))) for word in shlex.split(line)]
        start = time.perf_counter()
        process = subprocess.Popen([*COMMAND, *words], env=env, stdout=subprocess.DEVNULL)
        with peak_memory(process.pid) as memory:
            assert process.wait() < 2, line
        found[line], found[f"{line}, memory"] = time.perf_counter() - start, max(memory)
        print(f"  reviewkit {line:52} {found[line]:5.2f} s {max(memory):5} MB")
    return found


def fill(ctx: Context, shape: Shape) -> dict[str, float]:
    found = {}
    for name, make in (
        ("answers.jsonl", answers_file),
        ("verdicts.csv", verdicts_file),
        ("ratings.csv", ratings_file),
    ):
        found[name] = seconds(load, ctx, name, make(shape))
        print(f"  Import {name}: {found[name]:.2f} s")
    return found


def measure(name: str) -> dict[str, float]:
    shape, limit = WORKSPACES[name]
    print(f"{name} (target: {limit} s a page)")
    with workspace() as ctx:
        if shape:
            found = fill(ctx, shape)
            names = {"DATASET": DATASET, "METRIC": "criterion-0", "JUDGE": "judge-3"}
        else:
            found, _ = {}, demo.load(ctx)
            names = {"DATASET": demo.DATASET, "METRIC": "Correctness", "JUDGE": JUDGES[0].name}
        dataset_id = datasets.find(ctx, names["DATASET"]).id
        names["ROUND"] = max(rounds.list_rounds(ctx, dataset_id), key=lambda each: each.done).name
        if shape:
            start_rating(ctx, dataset_id, size=1_000)
        return found | time_pages(ctx.settings.home, limit) | time_commands(ctx.settings.home, **names)


def main() -> None:
    found = {name: measure(name) for name in sys.argv[1:] or WORKSPACES}
    if {"10k", "100k"} <= found.keys():
        growth = {
            work: cost / found["10k"][work] for work, cost in found["100k"].items() if found["10k"].get(work)
        }
        worst = sorted(growth, key=growth.__getitem__, reverse=True)[:5]
        print("Ten times the data costs most:", ", ".join(f"{work} {growth[work]:.1f}x" for work in worst))


if __name__ == "__main__":
    main()
