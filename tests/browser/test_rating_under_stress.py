"""Fast typing on a slow line, with the page and the server going away."""

import re
import time

from playwright.sync_api import expect
from sqlalchemy import func, select

from reviewkit.db import tables as t
from tests.browser.relay import relay
from tests.factories import current, make_dataset, make_round, make_rubric

# Runs before the card's own listener, so it sees what was on screen when the key went down.
WITNESS = """addEventListener("keydown", (event) => {
  const roots = [...document.querySelectorAll("*")].map((element) => element.shadowRoot);
  const question = roots.map((root) => root?.querySelector("#work:not([hidden]) .question p")).find(Boolean);
  if (question) console.log(`PRESSED ${event.key} ON ${question.textContent}`);
}, true)"""


def test_200_fast_ratings_survive_a_reload_and_a_kill(ctx, server, page):
    dataset_id = make_dataset(ctx, 200)
    make_round(ctx, dataset_id, make_rubric(ctx))
    pressed = []
    page.add_init_script(WITNESS)
    page.on("console", lambda line: pressed.extend(re.findall(r"PRESSED (\d) ON Question (\d+)", line.text)))

    def type_until(count):
        deadline = time.monotonic() + 90
        while len(pressed) < count:
            assert time.monotonic() < deadline
            started = time.monotonic()
            page.keyboard.press(str(1 + len(pressed) * 7 % 5))
            page.wait_for_timeout(max(1, 60 - 1000 * (time.monotonic() - started)))

    with relay(server.port, round_trip=0.08) as url:
        page.goto(f"{url}/rate")
        expect(page.locator(".question")).to_be_visible()
        type_until(60)
        page.reload()
        expect(page.locator(".question")).to_be_visible()
        type_until(120)
        server.kill()
        type_until(130)
        expect(page.locator("#saved")).to_contain_text("kept in this browser")
        server.start()
        type_until(200)
        expect(page.locator("#message")).to_contain_text("last one")
        expect(page.locator("#saved")).to_have_text("✓ Saved")

    stored = current(ctx, dataset_id)
    assert sorted(zip(stored["item_id"], stored["value"], strict=True)) == sorted(
        (f"q{n}", int(key)) for key, n in pressed
    )
    with ctx.db.read() as conn:
        assert conn.scalar(select(func.count()).select_from(t.rating)) == len(stored) == 200


def test_ratings_typed_while_the_server_is_down_are_delivered_by_a_later_tab(ctx, server, page):
    dataset_id = make_dataset(ctx, 8)
    make_round(ctx, dataset_id, make_rubric(ctx))
    page.goto(f"{server.url}/rate")
    expect(page.locator(".question")).to_be_visible()
    server.kill()
    page.keyboard.type("12345", delay=60)
    later = page.context.new_page()
    page.close()
    server.start()
    later.goto(f"{server.url}/rate")
    expect(later.locator("#count")).to_have_text("5 of 8 done")
    expect(later.locator("#saved")).to_have_text("✓ Saved")
    assert current(ctx, dataset_id)["value"].tolist() == [1, 2, 3, 4, 5]
