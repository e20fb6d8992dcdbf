"""What runs for as long as the server does."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from reviewkit.ui.session import operator

STOP_SECONDS = 3


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    stop = threading.Event()
    worker = threading.Thread(target=_work, args=(stop,), name="reviewkit-worker", daemon=True)
    worker.start()
    try:
        yield
    finally:
        stop.set()
        worker.join(STOP_SECONDS)


def _work(stop: threading.Event) -> None:
    from reviewkit.worker.loop import serve  # here, so that the server does not wait for the import

    serve(operator, stop)
