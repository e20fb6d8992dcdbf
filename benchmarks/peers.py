"""The rating loop, import, export and first start, beside Label Studio and Potato in one run.

    python -m benchmarks.peers SCRIPTS [--label-studio VENV] [--potato DIR]

SCRIPTS holds the peers' timing scripts, bench_label_studio.py and bench_potato.py. Every tool gets
the same items.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
from playwright.sync_api import Page

from benchmarks.workloads import DATASET, load, seconds, verdict, workspace
from reviewkit.domain.rubric import Criterion, Rubric
from reviewkit.domain.samples import Design
from reviewkit.domain.scale import Scale
from reviewkit.services import exports, reviews, rounds, rubrics
from reviewkit.services.context import Context
from tests.harness import COMMAND, Server, chromium, new_page

ITEMS, KEYS = 10_000, 40
# As for the peers: from the key's own time stamp until the frame with the next item has been painted.
LAP = """(card) => {
  const before = card.dataset.card;
  window.lap = new Promise((done) => {
    let pressed;
    addEventListener("keydown", (event) => { pressed = event.timeStamp; }, { capture: true, once: true });
    const look = () => card.dataset.card && card.dataset.card !== before
      ? setTimeout(() => done(performance.now() - pressed)) : requestAnimationFrame(look);
    look();
  });
}"""


def start_rating(ctx: Context, dataset_id: int, size: int | None = None) -> None:
    rubric = Rubric(name="Bench", criteria=(Criterion(name="Faithfulness", scale=Scale.of(range(1, 6))),))
    version = rubrics.publish(ctx, rubrics.save_draft(ctx, rubric))
    rounds.start(ctx, dataset_id, Design(size=size), rounds.Plan(version.id, [ctx.person_id]))


def lap(page: Page, key: int) -> float:
    """Milliseconds from a key press to the next item."""
    page.wait_for_timeout(700)  # reading time, as the peers get
    page.locator("#card").evaluate(LAP)
    page.keyboard.press(str(1 + key % 5))
    return float(page.evaluate("window.lap"))


def laps(page: Page, url: str) -> list[float]:
    page.goto(f"{url}/rate")
    page.locator(".question").wait_for()
    times = [lap(page, key) for key in range(KEYS)]
    page.get_by_text("✓ Saved").wait_for()
    return times


def upload(page: Page, file: Path) -> None:
    def shows(text: str) -> None:  # a locator soon looks only twice a second
        page.wait_for_function("text => document.body.textContent.includes(text)", arg=text, polling=20)

    page.locator("input[type=file]").set_input_files(file)
    shows("The first item")
    page.locator("button[kind=primary]", has_text="Import").click()
    shows(f"Imported {ITEMS:,} questions")


def ours(scripts: Path) -> dict[str, float]:
    make_items = runpy.run_path(str(scripts / "bench_label_studio.py"))["make_items"]
    data, found = b"\n".join(map(orjson.dumps, make_items(ITEMS))), {}
    with workspace() as ctx, TemporaryDirectory() as scratch, chromium() as browser:
        found["import"] = seconds(lambda: load(ctx, "answers.jsonl", data))
        found["export CSV"] = seconds(lambda: exports.items_file(ctx, 1, "csv"))
        found["export JSON"] = seconds(lambda: exports.items_file(ctx, 1, "jsonl"))
        file, env = Path(scratch, "answers.jsonl"), {**os.environ, "REVIEWKIT_HOME": f"{scratch}/commands"}
        file.write_bytes(data)
        for name, words in (("import", [file]), ("export CSV", ["items", "--out", f"{scratch}/out.csv"])):
            command = [*COMMAND, name.split()[0], *words, "--dataset", DATASET]
            found[f"{name}, whole command"] = seconds(
                lambda c=command: subprocess.run(c, env=env, check=True, capture_output=True)
            )

        page, start = new_page(browser), time.perf_counter()
        with Server(f"{scratch}/first") as server:
            page.goto(server.url)
            page.get_by_role("button", name="Import your answers").wait_for()
            found["first start"] = time.perf_counter() - start
            page.get_by_role("button", name="Import your answers").click()
            time.sleep(10)  # the server loads its libraries in the background, once
            found["import, upload page"] = seconds(upload, page, file)

        start_rating(ctx, 1)
        with Server(ctx.settings.home) as server:
            times = laps(new_page(browser), server.url)
        assert reviews.queues(ctx)[0].done == KEYS
    print(f"Key press to next item: p50 {np.median(times):.0f} ms")
    return found | {"rating": float(np.percentile(times, 95, method="inverted_cdf")) / 1000}


def label_studio(scripts: Path, venv: Path) -> dict[str, Any]:
    with TemporaryDirectory() as out:
        flags = ["--venv", venv, "--out", out, "--sizes", str(ITEMS), "--ratings", str(KEYS)]
        subprocess.run(
            [sys.executable, scripts / "bench_label_studio.py", *flags], check=True, stdout=subprocess.DEVNULL
        )
        found = json.loads(Path(out, "bench_label_studio.json").read_text())
    print(found["version"])
    return {
        "rating": found[f"rate_{ITEMS}"]["p95_ms"] / 1000,
        "import": found[f"import_{ITEMS}"]["s"],
        "export CSV": found[f"export_{ITEMS}_CSV"]["s"],
        "export JSON": found[f"export_{ITEMS}_JSON"]["s"],
        "first start": found["first_start"]["s"],
    }


def potato(scripts: Path, folder: Path) -> dict[str, Any]:
    """At its fastest: no delay before it advances, and the browser's cache on."""
    env = {**os.environ, "POTATO_DIR": str(folder), "N": str(KEYS)}
    printed = subprocess.check_output(
        [sys.executable, scripts / "bench_potato.py", "1000:auto0:cache"], env=env
    )
    return {"rating": json.loads(printed.splitlines()[-1])["p95"] / 1000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("scripts", "--label-studio", "--potato"):
        parser.add_argument(flag, type=Path)
    given = parser.parse_args()
    found, peers = ours(given.scripts), {}
    if given.label_studio:
        peers["Label Studio"] = label_studio(given.scripts, given.label_studio)
    if given.potato:
        peers["Potato"] = potato(given.scripts, given.potato)
    targets = {"rating": 10, "import": 2, "export CSV": 10, "export JSON": 10, "first start": 5}
    for name, took in found.items():
        print(f"{name}: {took:.3f} s")
        work = name.partition(",")[0]
        for peer, theirs in peers.items():
            if work in theirs:
                ratio = theirs[work] / took
                print(
                    f"    {peer}: {theirs[work]:.3f} s, {ratio:.1f}x (target {targets[work]}x: "
                    f"{verdict(ratio >= targets[work])})"
                )


if __name__ == "__main__":
    main()
