"""Faults under a running server, as a reviewer meets them in Chromium."""

import psutil
from playwright.sync_api import expect

from tests import harness
from tests.factories import current, history, make_dataset, make_round, make_rubric


def open_card(page, server):
    page.goto(f"{server.url}/rate")
    expect(page.locator(".question")).to_be_visible()
    return page


def rate(page, keys):
    page.keyboard.type(keys)
    expect(page.locator("#saved")).to_have_text("✓ Saved")


def test_ratings_wait_in_the_browser_while_the_disk_is_full(ctx, server, page):
    make_round(ctx, make_dataset(ctx, 6), make_rubric(ctx))
    rate(open_card(page, server), "12")
    process = psutil.Process(server.process.pid)
    roomy = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, roomy[1]))
    page.keyboard.type("34")
    expect(page.locator("#trouble")).to_contain_text("disk")
    expect(page.locator("#saved")).to_contain_text("2 kept in this browser")
    page.reload()
    expect(page.locator("#saved")).to_contain_text("2 kept in this browser")
    assert history(ctx) == [1, 2]

    process.rlimit(psutil.RLIMIT_FSIZE, roomy)
    rate(page, "5")
    expect(page.locator("#trouble")).to_be_hidden()
    assert history(ctx) == [1, 2, 3, 4, 5]


def test_ratings_are_safe_during_a_long_change_even_if_the_tab_closes(ctx, server, page):
    make_round(ctx, make_dataset(ctx, 6), make_rubric(ctx))
    open_card(page, server)
    with ctx.db.write():
        rate(page, "123")
        expect(page.locator("#count")).to_have_text("3 of 6 done")
        page.close()
        assert history(ctx) == []
    harness.wait_until(lambda: history(ctx) == [1, 2, 3])


def test_one_queue_in_two_tabs_counts_each_item_once(ctx, server, page):
    dataset_id = make_dataset(ctx, 5)
    make_round(ctx, dataset_id, make_rubric(ctx))
    first, second = open_card(page, server), open_card(page.context.new_page(), server)
    rate(first, "123")

    second.evaluate("dispatchEvent(new Event('focus'))")  # without a screen, every tab always has it
    expect(second.locator("#trouble")).to_contain_text("rated this item in another tab")
    expect(second.locator("#count")).to_have_text("3 of 5 done")
    rate(second, "5")
    expect(second.locator("#trouble")).to_be_hidden()
    expect(second.locator(".question p")).to_have_text(first.locator(".question p").inner_text())
    rate(second, "44")
    expect(second.locator("#message")).to_contain_text("last one")

    rate(first, "1")  # on the fourth item, before this tab has heard
    expect(first.locator("#trouble")).to_contain_text("rated this item in another tab")
    assert history(ctx) == [1, 2, 3, 5, 4, 4, 1]
    assert sorted(current(ctx, dataset_id)["value"]) == [1, 2, 3, 4, 5]
