"""Every page and every command, on the demo and on large workspaces.

A page is timed in Chromium, from the click until the end of its run is drawn, and so are its other views.
They are visited in the menu's order, and then again with a reviewer saving a rating before each click.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator

from playwright.sync_api import Locator, Page

from benchmarks import commands
from benchmarks.filling import fill, shown_first
from benchmarks.workloads import Shape, peak_memory, verdict, workspace
from reviewkit import demo
from reviewkit.demo.agents import RUBRIC
from reviewkit.services import evidence, reviews, rounds
from reviewkit.services.context import Context
from reviewkit.ui.navigation import SCREENS
from tests.factories import make_person, op
from tests.harness import Server, chromium, new_page, settle

WORKSPACES = {
    "demo": (None, 0.5),
    "10k": (Shape(10_000), 0.5),
    "10k-long": (Shape(10_000, words=6_000), 0.5),
    "10k-criteria": (Shape(10_000, criteria=25), 0.5),
    "10k-reviewers": (Shape(10_000, reviewers=200), 0.5),
    "100k": (Shape(100_000), 1.5),
}
MAX_MEGABYTES = 1_000
# Notes when a run was last drawn, by the page's own clock. The app's state alone does not show it: if a short
# run's messages all arrive between two draws, the state stays "notRunning".
WATCH = """
  let undrawn = false;
  window.WebSocket = class extends WebSocket {
    constructor(...given) { super(...given); this.addEventListener("message", () => { undrawn = true; }); }
  };
  addEventListener("pointerdown", () => { window.clicked = performance.now(); window.ended = null; }, true);
  new MutationObserver((changes) => {
    if (undrawn || changes.some((each) => each.attributeName === "data-test-script-state"))
      window.ended = performance.now();
    undrawn = false;
  }).observe(document, { subtree: true, childList: true, attributes: true });
"""


def click(page: Page, target: Locator) -> float:
    target.click()
    page.wait_for_function("window.ended")
    settle(page)
    assert not page.get_by_test_id("stException").count(), page.url
    return float(page.evaluate("window.ended - window.clicked")) / 1000


def visit_all(page: Page, before: Callable[[], None] = lambda: None) -> Iterator[tuple[str, float]]:
    for screen in (*list(SCREENS.values())[1:], SCREENS["home"]):
        link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen.title)
        before()
        yield screen.title, click(page, link)
        for view in page.locator(".st-key-choose-view button").all()[1:]:
            before()
            yield f"{screen.title}: {view.inner_text()}", click(page, view)


def start_round(ctx: Context) -> Callable[[], None]:
    """The lead and a reviewer share a tenth of the items on the pages. Returns the reviewer's step."""
    (dataset, measure), reviewer = shown_first(ctx), make_person(ctx, "Simulated newcomer")
    selection = evidence.default_selection(ctx, dataset.id, measure)
    rated = evidence.ratings(ctx, selection).query("kind == 'human'")["subject"].unique().tolist()
    plan = rounds.Plan(measure.version.id, [ctx.person_id, reviewer.person_id])
    with ctx.db.write() as conn:
        round_id = rounds.add_round(conn, ctx, selection.sample_ids[0], plan)
        rounds.assign(conn, round_id, rated[::10], plan)
    [queue] = reviews.queues(reviewer)
    criteria, cards = reviews.form(reviewer, queue).criteria, reviews.window(reviewer, queue).cards
    saves = itertools.count()

    def rate_next() -> None:
        lap, place = divmod(next(saves), len(cards))  # on each lap they change their mind
        ops = [op(cards[place], each, each.criterion.scale.values[lap % 2]) for each in criteria]
        receipt, _ = reviews.exchange(reviewer, queue, ops, cards[place].position, ())
        assert not receipt.rejected, receipt

    return rate_next


def time_pages(ctx: Context, limit: float) -> tuple[dict[str, float], list[str]]:
    """Returns the figures, and their summary."""
    rate_next = start_round(ctx)
    with (
        commands.fakes(),
        Server(ctx.settings.home) as server,
        chromium() as browser,
        peak_memory(server.process.pid) as memory,
    ):
        page = new_page(browser, height=1200)
        page.add_init_script(WATCH)
        # Four views of Agents stay empty until it is connected, and Score needs a criterion that fits.
        page.goto(f"{server.url}/agents?view=Evaluators&agent_criterion={RUBRIC.name}: Tool selection")
        click(page, page.get_by_role("button", name="Connect to AgentCore"))
        time.sleep(8)  # the server loads its libraries in the background, once
        first, rated = dict(visit_all(page)), dict(visit_all(page, rate_next))
    for name, took in first.items():
        met = verdict(max(took, rated[name]) < limit)
        print(f"  {name:34} {took:5.2f} s first, {rated[name]:5.2f} s after a rating  {met}")
    summary = [
        f"Views {when}: {sum(took < limit for took in times.values())} of {len(times)} within {limit} s, "
        f"slowest {slowest} {times[slowest]:.2f} s"
        for when, times in (("on a first visit", first), ("after a rating", rated))
        for slowest in [max(times, key=times.__getitem__)]
    ]
    summary.append(f"Server's peak memory: {max(memory):,} MB, {verdict(max(memory) < MAX_MEGABYTES)}")
    again = {f"{name}, after a rating": took for name, took in rated.items()}
    return first | again | {"server's memory": max(memory)}, summary


def measure(name: str, *, with_pages: bool, with_commands: bool) -> dict[str, float]:
    (shape, limit), found, summary = WORKSPACES[name], {}, []
    print(f"{name} (target: {limit} s a page)")
    with workspace() as ctx:
        if shape:
            found = fill(ctx, shape)
        else:
            demo.load(ctx)
        if with_pages:
            figures, summary = time_pages(ctx, limit)
            found |= figures
        if with_commands:
            costs = commands.time_commands(ctx, shape or Shape(800))  # as many traces as the demo has
            for line, (took, megabytes) in costs.items():
                found |= {line: took, f"{line}, memory": megabytes}
            summary += commands.summary(costs)
    print(f"Summary of {name}", *summary, sep="\n  ", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKSPACE", help=f"by default {', '.join(WORKSPACES)}")
    half = parser.add_mutually_exclusive_group()
    half.add_argument("--pages", action="store_true", help="only the pages")
    half.add_argument("--commands", action="store_true", help="only the commands")
    options = parser.parse_args()
    if unknown := set(options.names) - WORKSPACES.keys():
        parser.error(f"no such workspace: {', '.join(unknown)}")
    found = {
        name: measure(name, with_pages=not options.commands, with_commands=not options.pages)
        for name in options.names or WORKSPACES
    }
    if {"10k", "100k"} <= found.keys():
        growth = {
            work: cost / found["10k"][work] for work, cost in found["100k"].items() if found["10k"].get(work)
        }
        worst = sorted(growth, key=growth.__getitem__, reverse=True)[:5]
        print("Ten times the data costs most:", ", ".join(f"{work} {growth[work]:.1f}x" for work in worst))


if __name__ == "__main__":
    main()
