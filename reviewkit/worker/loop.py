"""The worker's loop. Threads make the calls; this one alone reads and writes the database."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from reviewkit.db.database import Unavailable
from reviewkit.domain.errors import ReviewkitError
from reviewkit.services import bedrock, calls
from reviewkit.services.context import Context
from reviewkit.services.keypresses import anything_waits, empty_inbox
from reviewkit.worker.callers import Callers
from reviewkit.worker.job import Job, Result
from reviewkit.worker.lock import WorkerLock

LOOK_SECONDS = 0.5
RETRY_SECONDS = 2.0
MAX_THREADS = 128
READ_AHEAD = 64

log = logging.getLogger(__name__)


class Chore(NamedTuple):
    seconds: float
    task: Callable[[Context], object]
    needed: Callable[[Context], bool] = lambda _: True
    """Asked before the task gets a thread, so it must be quick."""


CHORES = (
    Chore(5, bedrock.advance),
    Chore(1, lambda ctx: empty_inbox(ctx.db), lambda ctx: anything_waits(ctx.db)),
)
"""What the server's worker does every so many seconds, beside its runs."""


class Worker:
    """Call `step` again and again, and then `close`, from one thread."""

    trouble = ""
    """What holds up this process's worker. It is kept here because the database may be the cause."""

    def __init__(self, ctx: Context, *, only: int | None = None, chores: tuple[Chore, ...] = ()) -> None:
        self._ctx, self._only = ctx, only
        self._lock = WorkerLock(ctx.db)
        self._jobs: dict[int, Job] = {}
        # A call keeps its place until it is stored, so a crash can repeat no more than one run's concurrency.
        self._under_way: defaultdict[int, set[int]] = defaultdict(set)
        self._callers = Callers()
        self._unsaved: list[Result] = []
        self._chores = dict.fromkeys(chores, 0.0)
        self._next_look = 0.0
        self._running: list[int] | None = None

    @property
    def finished(self) -> bool:
        """Whether no run is running, and no call is under way."""
        return self._running == [] and not any(self._under_way.values())

    def step(self) -> None:
        """Takes at most about half a second. After any fault the next step carries on, with nothing lost."""
        try:
            self._save()
            if time.monotonic() >= self._next_look:
                self._look()
            for job in self._jobs.values():
                self._send(job)
            if not (self._only and self.finished):
                self._unsaved = self._callers.collect(self._next_look - time.monotonic())
            Worker.trouble = ""
        except Exception as error:
            foreseen = isinstance(error, ReviewkitError)
            trouble = str(error) if foreseen else "Something went wrong. The server's log has the cause."
            if trouble != Worker.trouble:
                log.warning("The worker will try again: %s", error, exc_info=not foreseen)
            Worker.trouble = trouble
            time.sleep(RETRY_SECONDS)

    def close(self) -> None:
        self._callers.close()
        self._lock.release()

    def _look(self) -> None:
        held = self._lock.hold()
        with self._ctx.db.read() as conn:
            self._running = [each for each in calls.running_ids(conn) if self._only in (None, each)]
            self._jobs = {
                each: self._jobs.get(each) or Job(calls.load_work(conn, each), self._ctx.settings)
                for each in (self._running if held else ())
            }
        self._next_look = time.monotonic() + LOOK_SECONDS
        for chore, due in self._chores.items():
            if held and time.monotonic() >= due and chore.needed(self._ctx):
                self._chores[chore] = float("inf")
                threading.Thread(target=self._do, args=(chore,), daemon=True).start()

    def _do(self, chore: Chore) -> None:
        try:
            chore.task(self._ctx)
        except Exception as error:
            log.warning("A chore failed: %s", error, exc_info=not isinstance(error, ReviewkitError))
        self._chores[chore] = time.monotonic() + chore.seconds

    def _send(self, job: Job) -> None:
        under_way = self._under_way[job.work.run_id]
        fair_share = max(1, MAX_THREADS // len(self._jobs)) * job.batch
        while len(under_way) + job.batch <= min(job.slots, fair_share):
            if not job.waiting:
                with self._ctx.db.read() as conn:
                    job.waiting.extend(
                        calls.pending_calls(conn, job.work, max(READ_AHEAD, job.batch), under_way)
                    )
            if not job.waiting:
                return
            some = [job.waiting.popleft() for _ in range(min(job.batch, len(job.waiting)))]
            self._callers.send(job, some)
            under_way.update(call.id for call in some)

    def _save(self) -> None:
        while self._unsaved:
            job = self._unsaved[0].job
            results = [result for result in self._unsaved if result.job is job]
            try:
                self._store(job, results)
            except Unavailable:
                raise
            except Exception:  # trying again would hold up every other run
                log.exception("Replies of run %s could not be stored", job.work.run_id)
                with self._ctx.db.write() as conn:
                    calls.halt(conn, job.work.run_id, "A reply could not be stored. The log has the cause.")
                self._jobs.pop(job.work.run_id, None)
            self._unsaved = [result for result in self._unsaved if result.job is not job]
            self._under_way[job.work.run_id] -= {call.id for result in results for call in result.calls}

    def _store(self, job: Job, results: list[Result]) -> None:
        run_id = job.work.run_id
        answers = [
            pair for each in results if each.verdicts for pair in zip(each.calls, each.verdicts, strict=True)
        ]
        reasons = [reason for result in results if (reason := job.learn(result))]
        with self._ctx.db.write() as conn:
            began = time.monotonic()
            if reasons and self._jobs.get(run_id) is job:  # not a late word from before a resume
                calls.halt(conn, run_id, reasons[0])
            status = calls.record(conn, job.work, answers, job.judge.dropped if job.judge else [])
        if job.batch > 1:  # no model to wait for, so rest, or reviewers' saves would not get their turn
            time.sleep(min(time.monotonic() - began, LOOK_SECONDS))
        if status != "running":
            self._jobs.pop(run_id, None)
            self._next_look = 0


def serve(open_context: Callable[[], Context], stop: threading.Event) -> None:
    """Work until told to stop. While the workspace cannot be opened, the pages say why and this waits."""
    while not stop.is_set():
        try:
            ctx = open_context()
        except Exception:
            stop.wait(RETRY_SECONDS)
            continue
        with closing(Worker(ctx, chores=CHORES)) as worker:
            while not stop.is_set():
                worker.step()


def wait_for(ctx: Context, run_id: int, tick: Callable[[], object] = lambda: None) -> None:
    """Return once the run has stopped. If no other worker has the lock, this one makes its calls."""
    with closing(Worker(ctx, only=run_id)) as worker:
        while not worker.finished:
            worker.step()
            tick()
