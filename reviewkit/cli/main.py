"""The `reviewkit` command. Exit codes: 0 done, 1 a check or gate did not pass, 2 bad input."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Any

import typer

from reviewkit.cli import (
    admin,
    agents,
    agreement,
    bedrock,
    bias,
    datasets,
    demo,
    gate,
    improve,
    inspect,
    judges,
    knowledge_base,
    metric,
    pairwise,
    people,
    results,
    retrieval,
    rounds,
    rubrics,
    runs,
    serve,
    signoff,
)
from reviewkit.cli.output import say
from reviewkit.domain.errors import ReviewkitError

app = typer.Typer(
    help="Find out whether an LLM judge can stand in for your experts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

COMMANDS: dict[str, Callable[..., Any]] = {
    "serve": serve.serve,
    "demo": demo.demo,
    "inspect": inspect.inspect,
    "import": datasets.import_files,
    "export": datasets.export,
    "dataset": datasets.app,
    "rubric": rubrics.app,
    "round": rounds.app,
    "judge": judges.app,
    "run": runs.app,
    "agreement": agreement.agreement,
    "pairwise": pairwise.pairwise,
    "bias": bias.bias,
    "improve": improve.app,
    "metric": metric.app,
    "bedrock": bedrock.app,
    "results": results.app,
    "retrieval": retrieval.retrieval,
    "knowledge-base": knowledge_base.app,
    "agent": agents.app,
    "gate": gate.gate,
    "signoff": signoff.app,
    "invite": people.invite,
    "people": people.app,
    "workspace": admin.app,
}
for name, command in COMMANDS.items():
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name, no_args_is_help=True)
    else:
        app.command(name)(command)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack the users' alphabet
    atexit.register(gc.freeze)  # or Python searches every library for cycles, several times, on its way out
    try:
        app(arguments, prog_name="reviewkit")
    except ReviewkitError as error:
        say(str(error), error=True)
        raise SystemExit(2) from None
