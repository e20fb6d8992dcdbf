import sys

from playwright.sync_api import expect

from reviewkit.services import runs
from tests import harness
from tests.factories import make_dataset, make_rubric
from tests.fakes.judges import FakeChat, make_judge, verdict

STREAMLIT = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port"]


def test_a_run_outlives_its_tab_and_its_server(ctx, home, page, monkeypatch):
    make_dataset(ctx, 80), make_rubric(ctx)
    with FakeChat(lambda _: verdict(4), latency=0.5) as fake:
        make_judge(ctx, fake, monkeypatch)
        with harness.Server(home) as server:
            page.goto(f"{server.url}/judges")
            page.get_by_role("button", name="Start the run").click()
            expect(page.get_by_role("button", name="Pause")).to_be_visible()
            page.goto("about:blank")
            harness.wait_until(lambda: len(fake.requests) > 16)
        assert runs.get(ctx, 1).pending
        with harness.Server(home) as server:
            page.goto(f"{server.url}/judges")
            expect(page.get_by_text("80 of 80 calls · 80 scored")).to_be_visible()
            assert "Traceback" not in server.log.read_text()
    assert len(fake.requests) <= 80 + 8


def test_the_server_starts_and_explains_a_workspace_that_it_cannot_open(home, page):
    with harness.Server(home, env={"REVIEWKIT_DATABASE_URL": "nonsense"}, command=STREAMLIT) as server:
        page.goto(server.url)
        expect(page.get_by_text("cannot open its workspace")).to_be_visible()
