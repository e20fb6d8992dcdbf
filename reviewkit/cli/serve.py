"""`reviewkit serve`."""

import os
from typing import Annotated

import typer

from reviewkit.cli.output import say
from reviewkit.cli.workspace import context
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.layout import APP_FOLDER

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def serve(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, envvar="STREAMLIT_SERVER_PORT", help="8501 by default.")
    ] = None,
    team: Annotated[bool, typer.Option("--team", help="Require sign-in, from now on.")] = False,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Where to listen for a team: 0.0.0.0 is every network."),
    ] = None,
) -> None:
    """Start the app."""
    from streamlit.web import cli

    from reviewkit.services import access

    ctx = context()  # a workspace that cannot be opened is explained here, not in the browser
    flags = [f"--server.address={host}"] if host else []
    if team or access.team_mode(ctx):
        port = port or 8501  # links name the port, so Streamlit must not move on to a free one
        host = host or os.environ.get("STREAMLIT_SERVER_ADDRESS") or _LOOPBACK[0]
        address = ctx.settings.base_url or f"http://{_reachable(host)}:{port}"
        first = access.start_team(ctx, address)
        say(f"This workspace is a team's: everyone signs in, at {address}")
        if host in _LOOPBACK and not ctx.settings.base_url:
            say("For other machines to reach it, add --host 0.0.0.0, or a proxy and REVIEWKIT_BASE_URL.")
        if first:
            say(f"The first admin's link, which works once, within a day:\n\n  {first.link}")
        # Naming the host also spares Streamlit from asking the internet for it.
        flags.append(f"--browser.serverAddress={_reachable(host)}")
    elif host and host not in _LOOPBACK:
        raise ReviewkitError("Without sign-in, reviewkit answers only its own machine. Add --team.")
    flags += [f"--server.port={port}"] if port else []
    # App.run() would look for the theme and settings beside this command instead of beside app.py.
    cli.main(["run", str(APP_FOLDER / "app.py"), *flags], prog_name="streamlit")


def _reachable(host: str) -> str:
    """How a browser names the machine that listens at this address."""
    import socket

    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
