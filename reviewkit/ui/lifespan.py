"""What runs for as long as the server does."""

import functools
import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pkgutil import walk_packages

from streamlit import config

from reviewkit import ui
from reviewkit.domain.errors import ReviewkitError
from reviewkit.ui.session import operator

STOP_SECONDS = 3
PRELOAD_SECONDS = 4
# Seconds of imports, which the first page does not need and a later one should not wait for.
_SLOW_IMPORTS = (
    "reviewkit.demo",
    "scipy.cluster.hierarchy",
    "sklearn.feature_extraction.text",
    "sklearn.metrics",
    "boto3",
)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # A save gives up the interpreter lock dozens of times, and behind a lead's page waits this long for each.
    sys.setswitchinterval(0.001)
    # Streamlit searches all its settings for the theme six times in every run: a tenth of a save's time.
    config.get_options_for_section = functools.cache(config.get_options_for_section)
    stop = threading.Event()
    threading.Thread(target=_preload, args=(stop,), name="reviewkit-preload", daemon=True).start()
    worker = threading.Thread(target=_work, args=(stop,), name="reviewkit-worker", daemon=True)
    worker.start()
    try:
        yield
    finally:
        stop.set()
        worker.join(STOP_SECONDS)


def _preload(stop: threading.Event) -> None:
    if stop.wait(PRELOAD_SECONDS):
        return
    for name in (*(each.name for each in walk_packages(ui.__path__, "reviewkit.ui.")), *_SLOW_IMPORTS):
        import_module(name)
    # Checking a chart against Vega-Lite's schema is a third of its cost. The pages' tests check every one.
    import_module("altair").SchemaBase.validate = lambda *_, **__: None
    gc.collect()
    gc.freeze()  # or every later collection would walk through the libraries, while saves wait
    from reviewkit.services.evidence import read_ahead

    while not stop.is_set():
        with suppress(ReviewkitError):  # the next page says what is wrong
            read_ahead(operator())
        stop.wait(PRELOAD_SECONDS)


def _work(stop: threading.Event) -> None:
    from reviewkit.worker.loop import serve  # here, so that the server does not wait for the import

    serve(operator, stop)
