"""The workspace, its people and what they did."""

from sqlalchemy import Boolean, Column, Table, Text

from reviewkit.db.tables.base import Json, UtcTime, created_at, id_column, link, metadata, one_of, text

workspace = Table(
    "workspace",
    metadata,
    id_column(),
    # Keeps apart the unsent ratings of two workspaces that were served at one address.
    text("uid"),
    # Kept here and not in a flag, so that no way of starting the app can skip sign-in.
    Column("team", Boolean, nullable=False, default=False),
    # Where it was last served to the team, for the links that commands print.
    Column("address", Text),
    created_at(),
)

person = Table(
    "person",
    metadata,
    id_column(),
    text("name", unique=True),
    # In lower case. An OIDC account with this address signs in as this person.
    Column("email", Text, unique=True),
    # The operator is whoever runs the commands or the solo app. Imported raters have no role until invited.
    text("origin"),
    Column("roles", Json, nullable=False),
    Column("active", Boolean, nullable=False, default=True),
    created_at(),
    one_of("origin", "operator", "member", "imported"),
)

# A personal link, or a browser's session. It is ended by bringing its expiry forward.
credential = Table(
    "credential",
    metadata,
    id_column(),
    link("person", index=True),
    text("kind"),
    text("digest", unique=True),
    Column("expires_at", UtcTime, nullable=False),
    created_at(),
    one_of("kind", "link", "cookie", "oidc"),
    # An open tab holds its session's id, which must never come to mean another.
    sqlite_autoincrement=True,
)

audit_event = Table(
    "audit_event",
    metadata,
    id_column(),
    link("person"),
    text("action"),
    text("target"),
    Column("details", Json, nullable=False),
    # Commands and the worker act in the operator's name, whoever started them.
    Column("on_server", Boolean, nullable=False, default=False),
    created_at(),
)
