"""The options that several commands take, and a way to share a whole set of them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

Command = Callable[..., None]


def option(metavar: str | None, text: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


DatasetName = Annotated[str, option("NAME", "The dataset in the workspace.", "--dataset")]
DatasetOrFile = Annotated[str | None, option("NAME", "A dataset in the workspace, in place of files.")]
OnlyDataset = Annotated[str | None, option("NAME", "Only this dataset.")]
Metric = Annotated[str | None, option("NAME", "The criterion, if there are several.")]
Metrics = Annotated[list[str] | None, option("NAME", "Only this criterion. Repeatable.", "--metric")]
Systems = Annotated[list[str] | None, option("NAME", "Only this system. Repeatable.", "--system")]
SampleOrAll = Annotated[str | None, option("NAME", "Only this sample. By default the whole dataset.")]
Samples = Annotated[
    list[str] | None,
    option("NAME", "The experts' sample. By default the most rated. Repeat to pool.", "--sample"),
]
Where = Annotated[str | None, option("FIELD=VALUE", "Only this slice of the dataset.")]
RandomSample = Annotated[
    bool, option(None, "Your word that the rated items were drawn at random.", "--random-sample")
]
Pairs = Annotated[bool, option(None, "Take pairs of answers in place of single ones.", "--pairs")]
Part = Annotated[
    Literal["passage", "tool_call", "conversation"] | None, option(None, "Take these in place of answers.")
]
RatingsPerItem = Annotated[int, option("N", "How many reviewers rate each item.")]
Region = Annotated[str, option("REGION", "By default that of your AWS configuration.", "--region")]
Estimate = Annotated[bool, option(None, "Print the cost; call nothing.", "--estimate")]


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
