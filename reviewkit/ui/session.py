"""The workspace that this server holds, and who is using it."""

import functools

from reviewkit.domain.settings import load_settings
from reviewkit.services.context import Context, open_workspace


@functools.cache
def operator() -> Context:
    return open_workspace(load_settings())


def context() -> Context:
    """The person behind this browser tab. Every page and fragment starts here."""
    return operator()
