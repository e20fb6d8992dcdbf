"""Alembic's entry point. It works inside the caller's transaction."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import False_, TypeDecorator

from reviewkit.db.tables import metadata


def _render(kind: str, value: Any, _: object) -> str | Literal[False]:
    """A revision names plain SQL types, which outlast ours, and defaults that suit both engines."""
    if kind == "server_default" and isinstance(getattr(value, "arg", None), False_):
        return "sa.false()"
    return f"sa.{value.impl!r}" if kind == "type" and isinstance(value, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_item=_render
)
context.run_migrations()
