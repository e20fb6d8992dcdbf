"""The workspace, its people and what they did."""

from sqlalchemy import Boolean, Column, Table

from reviewkit.db.tables.base import Json, created_at, id_column, link, metadata, one_of, text

workspace = Table(
    "workspace",
    metadata,
    id_column(),
    # Keeps apart the unsent ratings of two workspaces that were served at one address.
    text("uid"),
    created_at(),
)

person = Table(
    "person",
    metadata,
    id_column(),
    text("name", unique=True),
    # The operator is whoever runs the commands or the solo app. Imported raters cannot sign in.
    text("origin"),
    Column("roles", Json, nullable=False),
    Column("active", Boolean, nullable=False, default=True),
    created_at(),
    one_of("origin", "operator", "member", "imported"),
)

audit_event = Table(
    "audit_event",
    metadata,
    id_column(),
    link("person"),
    text("action"),
    text("target"),
    Column("details", Json, nullable=False),
    created_at(),
)
