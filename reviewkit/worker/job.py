"""One running run, as the worker holds it: its judge, its next calls and the pace that its service allows."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.settings import Settings
from reviewkit.domain.verdicts import Verdict
from reviewkit.providers.errors import Busy
from reviewkit.services.calls import Call, Work
from reviewkit.services.judging import Judge

BACK_OFF_SECONDS = 2.0
PATIENCE_SECONDS = 90.0
ERRORS_IN_A_ROW = 20
BASELINE_BATCH = 250


@dataclass
class Result:
    job: "Job"
    calls: list[Call]
    verdicts: list[Verdict] = field(default_factory=list)
    obstacle: ReviewkitError | None = None
    """Why there are no verdicts. The calls are then still pending."""


class Job:
    def __init__(self, work: Work, settings: Settings) -> None:
        self.work, self._settings = work, settings
        self.waiting: deque[Call] = deque()
        self.judge: Judge | None = None
        self._connecting = threading.Lock()
        # The baseline waits for nobody, so it goes fastest in one thread, with many calls to a transaction.
        local = work.spec.kind == "baseline"
        self.batch = BASELINE_BATCH if local else 1
        self._most = self._pace = 1.0 if local else float(work.plan.concurrency)
        self._not_before = 0.0
        self._busy_since: float | None = None
        self._errors = 0

    @property
    def slots(self) -> int:
        """How many calls may be under way now."""
        return int(self._pace) * self.batch if time.monotonic() >= self._not_before else 0

    def make(self, calls: list[Call]) -> Result:
        """Runs in a thread of its own, and never raises."""
        pad = self.work.plan.purpose == "padding"
        try:
            with self._connecting:
                self.judge = self.judge or Judge.of(self.work.spec, self._settings, self.work.dropped)
            return Result(self, calls, [self.judge.assess(c.on, c.subject, c.shown, pad=pad) for c in calls])
        except ReviewkitError as error:
            return Result(self, calls, obstacle=error)
        except Exception as error:  # only its type is safe to show: its text could quote a key
            message = f"A call broke down ({type(error).__name__}). Check the judge's endpoint, then resume."
            return Result(self, calls, obstacle=ReviewkitError(message))

    def learn(self, result: Result) -> str:
        """Adjust the pace to this result. Returns the reason to pause the run, or ""."""
        now = time.monotonic()
        if isinstance(result.obstacle, Busy):
            if now >= self._not_before:
                self._pace, self._not_before = max(1.0, self._pace / 2), now + BACK_OFF_SECONDS
            self._busy_since = self._busy_since or now
            return str(result.obstacle) if now - self._busy_since >= PATIENCE_SECONDS else ""
        if result.obstacle:
            return str(result.obstacle)
        last = result.verdicts[-1]
        if last.prompt:  # a skipped call says nothing about the service
            self._pace, self._busy_since = min(self._most, self._pace + 1 / self._pace), None
            self._errors = self._errors + 1 if last.rating.reason == "error" else 0
        if self._errors >= ERRORS_IN_A_ROW:
            return (
                f"{ERRORS_IN_A_ROW} calls in a row ended in an error. Put it right, then retry. {last.reply}"
            )
        return ""
