"""`reviewkit serve`."""

from typing import Annotated

import typer

from reviewkit.cli.workspace import context
from reviewkit.domain.layout import APP_FOLDER


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="8501 by default.")] = None,
) -> None:
    """Start the app."""
    from streamlit.web import cli

    context()  # a workspace that cannot be opened is explained here, not in the browser
    flags = [f"--server.port={port}"] if port else []
    # App.run() would look for the theme and settings beside this command instead of beside app.py.
    cli.main(["run", str(APP_FOLDER / "app.py"), *flags], prog_name="streamlit")
