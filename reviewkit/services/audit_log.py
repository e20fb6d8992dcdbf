"""Reading the record of who did what."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.db.tables.base import to_json
from reviewkit.domain.permissions import Permission
from reviewkit.services.context import Context, needs

SHOWN = 500
COLUMNS = ("time", "person", "through", "action", "target", "details")


@dataclass(frozen=True)
class Filter:
    person: str | None = None
    action: str | None = None
    """An action such as `round.start`, or its first part."""
    target: str | None = None
    """Text within the target's name."""
    since: date | None = None
    until: date | None = None
    """Both days count, in UTC."""


@needs(Permission.ADMINISTER)
def events(ctx: Context, only: Filter, limit: int | None = None) -> list[dict[str, Any]]:
    """The newest first."""
    event = t.audit_event.c
    query = select(t.audit_event, t.person.c.name).join(t.person).order_by(event.id.desc()).limit(limit)
    if only.person:
        query = query.where(t.person.c.name == only.person)
    if only.action:
        query = query.where((event.action + ".").startswith(f"{only.action}.", autoescape=True))
    if only.target:
        query = query.where(event.target.icontains(only.target, autoescape=True))
    if only.since:
        query = query.where(event.created_at >= datetime.combine(only.since, time.min, UTC))
    if only.until:
        query = query.where(event.created_at <= datetime.combine(only.until, time.max, UTC))
    with ctx.db.read() as conn:
        return [
            {
                "time": row.created_at.replace(microsecond=0),
                "person": row.name,
                "through": "server" if row.on_server else "app",
                "action": row.action,
                "target": row.target,
                "details": row.details,
            }
            for row in conn.execute(query)
        ]


@needs(Permission.ADMINISTER)
def actions(ctx: Context) -> list[str]:
    with ctx.db.read() as conn:
        return sorted(conn.scalars(select(t.audit_event.c.action).distinct()))


@needs(Permission.ADMINISTER)
def export(ctx: Context, only: Filter) -> bytes:
    """As CSV."""
    import pandas as pd

    from reviewkit.formats.export import table_file

    rows = [
        {**event, "time": event["time"].isoformat(), "details": to_json(event["details"])}
        for event in events(ctx, only)
    ]
    return table_file(pd.DataFrame(rows, columns=COLUMNS), "csv")


def in_words(event: dict[str, Any]) -> dict[str, Any]:
    """An event for a table that people read."""
    return {**event, "time": f"{event['time']:%Y-%m-%d %H:%M:%S} UTC", "details": _words(event["details"])}


def _words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_inner, value))
    if isinstance(value, dict):
        given = {name: part for name, part in value.items() if part not in (None, [], {})}
        return "; ".join(f"{name.replace('_', ' ')}: {_inner(part)}" for name, part in given.items())
    return str(value)


def _inner(value: Any) -> str:
    return f"({_words(value)})" if isinstance(value, dict) else _words(value)
