"""Alembic's entry point. It works inside the caller's transaction."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator

from reviewkit.db.tables import metadata


def _render(kind: str, value: Any, _: object) -> str | Literal[False]:
    """A revision names plain SQL types, so that it does not change when our own types do."""
    return f"sa.{value.impl!r}" if kind == "type" and isinstance(value, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_item=_render
)
context.run_migrations()
