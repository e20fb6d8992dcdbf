"""Owners’ decisions on rubrics."""

from sqlalchemy import Boolean, Column, Table

from reviewkit.db.tables.base import Json, created_at, id_column, link, metadata, one_of, text

# Rows are only added. A version's last row says where it stands.
rubric_step = Table(
    "rubric_step",
    metadata,
    id_column(),
    link("rubric_version", index=True),
    link("person"),
    text("action"),
    text("comment"),
    Column("self_approved", Boolean, nullable=False),
    # How well the experts agreed at that moment.
    Column("agreement", Json, nullable=False),
    created_at(),
    one_of("action", "submitted", "approved", "changes_requested"),
)
