"""Many reviewers rating at once, as websocket clients that speak Streamlit's protocol to the real card.

It runs on SQLite and, if TEST_POSTGRES_URL names a server, on a new database there.
"""

import argparse
import asyncio
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from sqlalchemy import create_engine, make_url, select
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.workloads import verdict
from reviewkit.db import tables as t
from reviewkit.domain.settings import Settings
from reviewkit.services import access
from reviewkit.services.context import Context, open_workspace
from reviewkit.ui.session import COOKIE
from tests.factories import answer_rows, import_files, jsonl, make_round, make_rubric
from tests.harness import Server
from tests.team import make_team, token_of

PACE_SECONDS = 2.0
RESEND_SECONDS = 1.5
ITEMS_EACH = 100
TARGET_MS = 250
TARGET_MB = 600


class Reviewer:
    """Does what the card's script does: sends its whole outbox on each key, and again if no answer comes."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self.loaded = asyncio.Event()
        self.cards: dict[int, int] = {}
        self.pressed: dict[int, float] = {}
        self.outbox: dict[str, tuple[float, dict[str, Any]]] = {}
        self.waits: dict[str, float] = {}
        self.cached: set[str] = set()
        self.number, self.position, self.sent_at = 0, 0, 0.0

    async def listen(self) -> None:
        async for frame in self.socket:
            message = ForwardMsg.FromString(frame)
            if message.metadata.cacheable:
                self.cached.add(message.hash)
            if message.delta.new_element.HasField("bidi_component"):
                component = message.delta.new_element.bidi_component
                self.widget, self.fragment = component.id, message.delta.fragment_id
                [data] = json.loads(component.json)
                if not self.loaded.is_set():
                    self.criterion = data["criteria"][0]["id"]
                self.cards |= {card["id"]: card["position"] for card in data["cards"]}
                for safe in self.outbox.keys() & {*data["saved"], *data["kept"]}:
                    self.waits.setdefault(safe, time.perf_counter() - self.outbox[safe][0])
                for saved in data["saved"]:
                    self.outbox.pop(saved, None)
                self.loaded.set()

    async def rate(self, start: float, turns: Iterable[int]) -> None:
        for turn in turns:
            due = start + turn * PACE_SECONDS
            await self._resend_until(due)
            card = min(self.cards.keys() - self.pressed.keys(), key=self.cards.__getitem__)
            self.position, self.pressed[card] = self.cards[card] + 1, 1 + card % 5
            op = {
                "id": uuid.uuid4().hex,
                "card": card,
                "criterion": self.criterion,
                "value": self.pressed[card],
            }
            # Timed from when the key was due, so that a late client hides nothing.
            self.outbox[op["id"]] = due, op
            await self._sync()
        patience = time.perf_counter() + 60
        while self.outbox and time.perf_counter() < patience:
            await self._resend_until(time.perf_counter() + 0.5)

    async def _resend_until(self, moment: float) -> None:
        while (left := moment - time.perf_counter()) > 0:
            await asyncio.sleep(min(left, 0.5))
            if self.outbox and time.perf_counter() - self.sent_at >= RESEND_SECONDS:
                await self._sync()

    async def _sync(self) -> None:
        self.number, self.sent_at = self.number + 1, time.perf_counter()
        ops = [op for _, op in self.outbox.values()]
        sync = {"number": self.number, "ops": ops, "position": self.position, "have": list(self.cards)}
        message = BackMsg(rerun_script={"fragment_id": self.fragment, "cached_message_hashes": self.cached})
        message.rerun_script.widget_states.widgets.add(id=self.widget, json_value=json.dumps({"sync": sync}))
        await self.socket.send(message.SerializeToString())


async def crowd(
    servers: list[Server], cookies: list[str], turns: Callable[[], Iterable[int]]
) -> tuple[list[Reviewer], float, float]:
    """The reviewers when they have finished, and the servers' CPU seconds and peak megabytes meanwhile."""
    reviewers, listeners = [], []
    for place, cookie in enumerate(cookies):
        url = f"ws://127.0.0.1:{servers[place % len(servers)].port}/_stcore/stream"
        socket = await connect(
            url,
            additional_headers={"Cookie": f"{COOKIE}={cookie}"},
            max_size=None,
            proxy=None,
            ping_interval=None,
        )
        reviewers.append(Reviewer(socket))
        listeners.append(asyncio.create_task(reviewers[-1].listen()))
        await socket.send(BackMsg(rerun_script={}).SerializeToString())
        await asyncio.wait_for(reviewers[-1].loaded.wait(), 60)

    processes = [psutil.Process(server.process.pid) for server in servers]
    cpu = -sum(sum(process.cpu_times()[:2]) for process in processes)
    starts = time.perf_counter() + np.random.default_rng(0).uniform(0, PACE_SECONDS, len(reviewers))
    rating = asyncio.gather(
        *(each.rate(start, turns()) for each, start in zip(reviewers, starts, strict=True))
    )
    memory = 0
    while not rating.done():
        memory = max(memory, sum(process.memory_info().rss for process in processes))
        await asyncio.wait([rating], timeout=0.5)
    await rating
    cpu += sum(sum(process.cpu_times()[:2]) for process in processes)
    await asyncio.gather(*(each.socket.close() for each in reviewers), *listeners, return_exceptions=True)
    return reviewers, cpu, memory / 1e6


def prepare(ctx: Context, reviewers: int) -> list[str]:
    """A round of 3 KB answers, two ratings to an item. Returns each reviewer's cookie."""
    make_team(ctx)
    links = [token_of(access.invite(ctx, f"Reviewer {number}")) for number in range(reviewers)]
    cookies = [access.join(ctx.db, ctx.settings, link) for link in links]
    rows = answer_rows(reviewers * ITEMS_EACH // 2)
    rows = [
        row | {"answer": f"{row['answer']} " + "The policy covers **storm** damage. " * 83} for row in rows
    ]
    dataset_id = import_files(ctx, {"answers.jsonl": jsonl(rows)}).dataset_id
    people = [access.by_cookie(ctx.db, ctx.settings, cookie) for cookie in cookies]
    make_round(ctx, dataset_id, make_rubric(ctx), people, per_item=2)
    return cookies


def measure(name: str, url: str | None, options: argparse.Namespace) -> None:
    with TemporaryDirectory() as home, ExitStack() as stack:
        ctx = open_workspace(Settings(home=Path(home), database_url=url))
        stack.callback(ctx.db.engine.dispose)
        cookies = prepare(ctx, options.reviewers)
        env = {"REVIEWKIT_DATABASE_URL": url or ""}
        servers = [stack.enter_context(Server(home, "--team", env=env)) for _ in range(options.processes)]
        turns = partial(range, int(options.seconds / PACE_SECONDS))
        report(name, ctx, *asyncio.run(crowd(servers, cookies, turns)), TARGET_MB)


def report(
    name: str, ctx: Context, reviewers: list[Reviewer], cpu: float, memory: float, most: float
) -> None:
    pressed = {pair for each in reviewers for pair in each.pressed.items()}
    query = select(*t.rating.c["assignment_id", "value"])
    with ctx.db.read() as conn:
        stored = list(map(tuple, conn.execute(query.where(t.rating.c.assignment_id.in_(dict(pressed))))))
    lost, doubled = len(pressed - set(stored)), len(stored) - len(pressed & set(stored))
    waits = [wait for each in reviewers for wait in each.waits.values()]
    median, p95, worst = np.percentile(waits + [60.0] * (len(pressed) - len(waits)), [50, 95, 100]) * 1000
    met = p95 < TARGET_MS and memory < most and not lost and not doubled
    print(
        f"{name}: {len(reviewers)} reviewers, {len(pressed):,} saves, acknowledged in {median:.0f} ms (p50), "
        f"{p95:.0f} ms (p95) and {worst:.0f} ms at worst, {lost} lost, {doubled} doubled, {memory:.0f} MB, "
        f"{cpu / len(pressed) * 1000:.1f} ms of the app's CPU a save, load {os.getloadavg()[0]:.1f}: "
        f"{verdict(met)} (p95 under {TARGET_MS} ms{f', under {most} MB' * (most < np.inf)})",
        flush=True,
    )


@contextmanager
def new_database(server: str) -> Iterator[str]:
    url, name = make_url(server).set(drivername="postgresql+psycopg"), f"reviewkit_benchmark_{os.getpid()}"
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviewers", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=30, help=f"at most {ITEMS_EACH * PACE_SECONDS:.0f}")
    parser.add_argument("--processes", type=int, default=1, help="app processes on the one database")
    options = parser.parse_args()
    measure("SQLite", None, options)
    if server := os.environ.get("TEST_POSTGRES_URL"):
        with new_database(server) as url:
            measure("PostgreSQL", url, options)
    else:
        print("PostgreSQL: not measured, since TEST_POSTGRES_URL is not set.")


if __name__ == "__main__":
    main()
