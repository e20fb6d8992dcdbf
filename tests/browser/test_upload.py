"""The process behind the upload page lasts no longer than its use."""

import psutil
from playwright.sync_api import expect

from tests.factories import answer_rows, jsonl, make_dataset
from tests.harness import Server, new_page, wait_until


def test_it_ends_with_the_view_the_page_the_tab_and_the_server(ctx, home, browser, tmp_path):
    make_dataset(ctx, 3)
    (tmp_path / "more.jsonl").write_text(jsonl(answer_rows(7)))

    def previewing():
        page = new_page(browser)
        page.goto(f"{server.url}/datasets?view=Import")
        page.locator("input[type=file]").set_input_files(tmp_path / "more.jsonl")
        expect(page.get_by_text("Found 7 questions")).to_be_visible()
        children = psutil.Process(server.process.pid).children()
        [reader] = [each for each in children if "--multiprocessing-fork" in each.cmdline()]
        return page, reader

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with Server(home) as server:
        for leave in (
            lambda page: page.get_by_role("radio", name="Browse").click(),
            lambda page: page.get_by_role("link", name="Rubrics").click(),
            lambda page: page.context.close(),
            lambda page: server.kill(),
        ):
            page, reader = previewing()
            leave(page)
            wait_until(lambda reader=reader: ended(reader), what="the upload's process to end")
            page.context.close()
    assert "Traceback" not in server.log.read_text()
