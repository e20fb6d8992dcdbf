"""The people of a workspace."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import NotFound
from reviewkit.domain.permissions import Permission, Role, allows
from reviewkit.services.context import Context, add, needs


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    roles: frozenset[Role]
    active: bool


@needs(Permission.READ)
def reviewers(ctx: Context) -> list[Person]:
    """Everyone who can be given items to rate."""
    with ctx.db.read() as conn:
        return load_reviewers(conn)


@needs(Permission.READ)
def find_reviewer(ctx: Context, name: str) -> Person:
    known = {person.name: person for person in reviewers(ctx)}
    if name not in known:
        raise NotFound(f"No reviewer is called “{name}”. Reviewers: {', '.join(known)}.")
    return known[name]


def load_reviewers(conn: Connection) -> list[Person]:
    rows = conn.execute(select(t.person).where(t.person.c.active).order_by(t.person.c.id))
    people = [Person(row.id, row.name, frozenset(map(Role, row.roles)), row.active) for row in rows]
    return [person for person in people if allows(person.roles, Permission.RATE)]


def ensure_raters(conn: Connection, names: Iterable[str]) -> dict[str, int]:
    """The person behind each name in an import. Those who are new get no role, and cannot sign in."""
    known = {name: person_id for name, person_id in conn.execute(select(t.person.c.name, t.person.c.id))}
    return {
        name: known.get(name) or add(conn, t.person, name=name, origin="imported", roles=[]) for name in names
    }
