"""Writes the initial revision afresh from the tables. Once a format is released, add revisions instead."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from alembic import command
from sqlalchemy import create_engine

from reviewkit.db.migrations import FOLDER, alembic_config

with create_engine("sqlite://").begin() as conn, TemporaryDirectory() as empty:
    config = alembic_config(conn)
    config.set_main_option("path_separator", "os")
    config.set_main_option("version_locations", empty)
    command.revision(config, "Initial schema", autogenerate=True, rev_id="0001")
    shutil.copy(next(Path(empty).glob("*.py")), FOLDER / "versions")
