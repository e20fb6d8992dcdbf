"""Brings a database to the current schema. Revisions are numbered files under versions/."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect

from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from alembic.config import Config

    from reviewkit.db.database import Database

FOLDER = Path(__file__).parent
_MIGRATION_LOCK = 7_001


def upgrade(db: "Database") -> None:
    """Migrate in one transaction. Alembic is slow to import, so it is loaded only when there is work."""
    known = sorted(path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))
    with db.read() as conn:
        current = _revision(conn)
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise ReviewkitError(
            "A newer release of reviewkit wrote this workspace. Upgrade reviewkit to open it."
        )

    from alembic import command

    with db.write() as conn:
        if not db.sqlite:
            conn.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        command.upgrade(alembic_config(conn), "head")


def alembic_config(conn: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def _revision(conn: Connection) -> str | None:
    if not inspect(conn).has_table("alembic_version"):
        return None
    return conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
