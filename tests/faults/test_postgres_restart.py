"""PostgreSQL stops and restarts under a running server, while a reviewer rates and a judge runs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from reviewkit.domain.runs import Plan
from reviewkit.services import runs
from tests import harness
from tests.factories import history, make_dataset, make_round, make_rubric
from tests.fakes.judges import FakeChat, make_judge, verdict
from tests.faults.cluster import cluster_fixture  # noqa: F401
from tests.faults.test_while_rating import open_card, rate


@pytest.fixture
def engine():
    return "postgres"


@pytest.fixture
def postgres(cluster):
    return cluster.url


def start_both(ctx, count, fake, monkeypatch):
    """A round and a judge run. Returns the run's id."""
    dataset_id, rubric = make_dataset(ctx, count), make_rubric(ctx)
    make_round(ctx, dataset_id, rubric)
    judge = make_judge(ctx, fake, monkeypatch)
    plan = Plan(dataset_id=dataset_id, judge_version_id=judge.id, rubric_version_id=rubric.id, concurrency=2)
    return runs.start(ctx, plan).id


def scored(ctx, run_id):
    harness.wait_until(lambda: runs.get(ctx, run_id).status == "done")
    return runs.get(ctx, run_id).outcomes["scored"]


def test_while_it_is_down_people_read_why_and_ratings_and_replies_wait(ctx, cluster, home, page, monkeypatch):
    down = threading.Event()
    with FakeChat(lambda _: down.wait(300) and verdict(3)) as fake:
        run_id = start_both(ctx, 6, fake, monkeypatch)
        with harness.Server(home) as server:
            rate(open_card(page, server), "12")
            harness.wait_until(lambda: len(fake.requests) == 2)

            cluster.pg_ctl("stop")
            down.set()
            page.keyboard.type("34")
            expect(page.locator("#trouble")).to_contain_text("database is not available")
            expect(page.locator("#saved")).to_contain_text("2 kept in this browser")
            newcomer = page.context.new_page()
            newcomer.goto(server.url)
            expect(newcomer.get_by_text("Try again in a moment")).to_be_visible()
            newcomer.close()

            cluster.pg_ctl("start")
            rate(page, "5")
            expect(page.locator("#trouble")).to_be_hidden()
            assert scored(ctx, run_id) == len(fake.requests) == 6
    assert history(ctx) == [1, 2, 3, 4, 5]
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_in_mid_burst_loses_and_doubles_nothing(ctx, cluster, home, page, monkeypatch, mode):
    typing, values = threading.Event(), [1 + n * 7 % 5 for n in range(60)]

    def reply(_):
        typing.wait(300)
        time.sleep(0.1)
        return verdict(3)

    with FakeChat(reply) as fake, ThreadPoolExecutor(1) as admin:
        run_id = start_both(ctx, len(values), fake, monkeypatch)
        with harness.Server(home) as server:
            open_card(page, server)
            typing.set()
            for n, value in enumerate(values):
                if n == 10:
                    restart = admin.submit(cluster.pg_ctl, "restart", mode)
                expect(page.locator("#work")).to_be_visible()
                page.keyboard.type(str(value), delay=30)
            restart.result()
            expect(page.locator("#message")).to_contain_text("last one")
            expect(page.locator("#saved")).to_have_text("✓ Saved")
            expect(page.locator("#trouble")).to_be_hidden()
            assert scored(ctx, run_id) == len(fake.requests) == len(values)
    assert history(ctx) == values
    assert "Traceback" not in server.log.read_text()
