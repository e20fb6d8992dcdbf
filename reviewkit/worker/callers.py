"""The threads that make calls. The standard pool would hold up an exit until a slow model had answered."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from reviewkit.services.calls import Call
from reviewkit.worker.job import Job, Result


class Callers:
    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Job, list[Call]] | None] = SimpleQueue()
        self._results: SimpleQueue[Result] = SimpleQueue()
        self._threads = self._busy = 0

    def send(self, job: Job, calls: list[Call]) -> None:
        if self._busy == self._threads:
            threading.Thread(target=self._work, daemon=True).start()
            self._threads += 1
        self._busy += 1
        self._tasks.put((job, calls))

    def collect(self, seconds: float) -> list[Result]:
        """All that have come back, waiting this long for the first."""
        results = []
        with suppress(Empty):
            results.append(self._results.get(timeout=max(0, seconds)))
            while True:
                results.append(self._results.get_nowait())
        self._busy -= len(results)
        return results

    def close(self) -> None:
        for _ in range(self._threads):
            self._tasks.put(None)

    def _work(self) -> None:
        for job, calls in iter(self._tasks.get, None):
            self._results.put(job.make(calls))
