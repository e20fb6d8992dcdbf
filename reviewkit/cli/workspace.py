"""How commands reach the workspace."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from reviewkit.services.context import Context

DatasetName = Annotated[str, typer.Option("--dataset", metavar="NAME", help="The dataset in the workspace.")]
RubricName = Annotated[
    str, typer.Option("--rubric", metavar="NAME", help="Its newest published version is used.")
]
Part = Annotated[
    Literal["passage", "tool_call", "conversation"] | None,
    typer.Option(help="Rate these instead of answers."),
]


def context() -> "Context":
    """Whoever can reach the database is trusted, so commands act as the operator."""
    from reviewkit.domain.settings import load_settings
    from reviewkit.services.context import open_workspace

    return open_workspace(load_settings())
