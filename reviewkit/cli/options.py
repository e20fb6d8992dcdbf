"""Lets several commands share a set of options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def shared_options(build: Callable[..., object], parameter: str) -> Callable[[Command], Command]:
    """A decorator that gives a command `build`'s options in place of `parameter`, which gets its result."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            built = build(**{name: arguments.pop(name) for name in shared})
            command(**arguments, **{parameter: built})

        own = inspect.signature(command).parameters.values()
        merged = [each for p in own for each in (shared.values() if p.name == parameter else [p])]
        run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in merged])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in merged}
        return run

    return decorate
