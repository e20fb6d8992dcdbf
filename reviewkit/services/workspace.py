"""Looking after the workspace as a whole: its connections, backups and a move to PostgreSQL."""

import sqlite3
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select, update

from reviewkit.db import tables as t
from reviewkit.db import transfer
from reviewkit.db.database import Database, Unavailable, parse_url
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.services.context import Context, audit, needs
from reviewkit.services.keypresses import after_inbox, store_inbox


@dataclass(frozen=True)
class Connections:
    """What is configured, by name only."""

    database: str
    endpoints: list[str]
    aws_credentials: str | None
    aws_region: str | None


@needs(Permission.ADMINISTER)
def connections(ctx: Context) -> Connections:
    from reviewkit.providers.aws_setup import configured

    return Connections(
        "SQLite" if ctx.db.sqlite else "PostgreSQL", sorted(ctx.settings.endpoints), *configured()
    )


@needs(Permission.ADMINISTER)
def backup(ctx: Context, path: Path) -> dict[str, int]:
    """Write one moment of the workspace to a new SQLite file, while people go on working.

    Links and sessions are left out: a restore must not revive one that has since been withdrawn.
    """
    store_inbox(ctx.db)
    try:
        if path.exists():
            raise ReviewkitError(f"{path} exists already. Choose another name.")
        with TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
            draft = Path(folder) / "backup.db"
            draft.touch(0o600)
            counts = transfer.write_backup(ctx.db, draft, without=[t.credential])
            draft.rename(path)
    except OSError as error:
        raise ReviewkitError(f"Cannot write {path}: {error.strerror}.") from None
    except (Unavailable, sqlite3.Error) as error:
        cause = str(getattr(error.__cause__, "orig", error)).partition("\n")[0]
        raise ReviewkitError(f"Cannot write {path} ({cause}). Check that its disk has room.") from None
    try:
        with ctx.db.write() as conn:
            audit(conn, ctx, "workspace.backup", path.name, ratings=counts["rating"])
    except Unavailable as error:
        raise Unavailable(f"The backup {path} is complete, but is not in the audit log. {error}") from error
    return counts


@needs(Permission.ADMINISTER)
def restore(ctx: Context, path: Path) -> dict[str, int]:
    """Fill this workspace, which must be empty, from a backup."""
    if not path.is_file():
        raise ReviewkitError(f"There is no file {path}.")
    with TemporaryDirectory() as folder, ExitStack() as stack:
        file = transfer.open_backup(path, Path(folder) / "backup.db")
        stack.callback(file.engine.dispose)
        with file.read() as source, ctx.db.write() as target:
            counts = transfer.copy(source, target, without=[t.credential])
            # Ids given since the backup will be given again, so browsers' unsent ratings must not arrive.
            target.execute(update(t.workspace).values(uid=uuid.uuid4().hex))
            operator = target.execute(select(t.person.c.id).filter_by(origin="operator")).scalar_one()
            restorer = Context(ctx.db, ctx.settings, operator, operator="server")
            audit(target, restorer, "workspace.restore", path.name, ratings=counts["rating"])
    return counts


@needs(Permission.ADMINISTER)
def move(ctx: Context, url: str) -> dict[str, int]:
    """Copy a SQLite workspace, sessions included, into an empty PostgreSQL database. The file is kept."""
    if not ctx.db.sqlite:
        raise ReviewkitError(
            "This workspace is on PostgreSQL. To move the SQLite one, unset REVIEWKIT_DATABASE_URL."
        )
    address = parse_url(url, "The target")
    if address.get_backend_name() == "sqlite":
        raise ReviewkitError("The target must be a PostgreSQL database. For a file, make a backup.")
    new = Database(address)
    try:
        with after_inbox(ctx.db) as source, new.write() as target:  # nothing may change meanwhile
            audit(source, ctx, "workspace.move", "PostgreSQL")
            return transfer.copy(source, target)
    finally:
        new.engine.dispose()
