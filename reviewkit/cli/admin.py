"""`reviewkit workspace`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from reviewkit.cli.options import option
from reviewkit.cli.output import AsJson, answer, print_json, print_rows, say, write_file
from reviewkit.cli.workspace import context
from reviewkit.domain.errors import ReviewkitError

app = typer.Typer(help="Back up, restore or move the workspace, and read its audit log.")

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="In UTC.")]


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], as_json: AsJson = False) -> None:
    """Write the whole workspace to one file. People can go on working."""
    from reviewkit.services import workspace

    _report(workspace.backup(context(), file), f"to {file}.", as_json)


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="A backup.")], as_json: AsJson = False) -> None:
    """Fill an empty workspace from a backup."""
    from reviewkit.services import workspace

    _report(workspace.restore(context(), file), "from the backup. Everyone must sign in afresh.", as_json)


@app.command()
def move(
    url: Annotated[
        str, typer.Argument(help="postgresql://user@host/name. PGPASSWORD can hold the password.")
    ],
    as_json: AsJson = False,
) -> None:
    """Copy the SQLite workspace into an empty PostgreSQL database."""
    from reviewkit.services import workspace
    from reviewkit.worker.lock import WorkerLock

    ctx = context()
    lock = WorkerLock(ctx.db)  # every running app holds it, or waits for it
    try:
        if ctx.db.sqlite and not lock.hold():
            raise ReviewkitError(
                "Stop the app and any judge run first, or later ratings would be left behind."
            )
        counts = workspace.move(ctx, url)
    finally:
        lock.release()
    _report(counts, "to PostgreSQL. Now set REVIEWKIT_DATABASE_URL to it, and start the app.", as_json)


@app.command()
def audit(
    person: Annotated[str | None, option("NAME", "Only what this person did.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as round.start, or just round.")] = None,
    target: Annotated[str | None, typer.Option(help="Text in the name of what was changed.")] = None,
    since: Day = None,
    until: Day = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a CSV file instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Who did what, the newest first."""
    from reviewkit.services import audit_log, people

    ctx = context()
    if person:
        people.find(ctx, person)  # a misspelt name must not look like a clean record
    only = audit_log.Filter(person, action, target, since and since.date(), until and until.date())
    if out:
        write_file(out, audit_log.export(ctx, only))
    elif as_json:
        print_json(audit_log.events(ctx, only))
    else:
        events = audit_log.events(ctx, only, audit_log.SHOWN)
        print_rows([audit_log.in_words(event) for event in events], as_json)
        if len(events) == audit_log.SHOWN:
            say(f"These are the newest {audit_log.SHOWN}. --out and --json give them all.")


@app.command()
def solo(yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Turn sign-in off again. Everyone is signed out, and whoever uses this machine holds every role."""
    from reviewkit.services import access

    ctx = context()
    if not access.team_mode(ctx):
        say("This workspace is solo already.")
    elif yes or typer.confirm("Sign everyone out, and let anyone on this machine in?", abort=True):
        access.end_team(ctx)
        say("The workspace is solo. An app that is running admits nobody until it is restarted.")


def _report(counts: dict[str, int], where: str, as_json: bool) -> None:
    copied = f"Copied {counts['item']:,} items, {counts['rating']:,} ratings and all that goes with them"
    answer({"rows": counts}, f"{copied} {where}", as_json)
