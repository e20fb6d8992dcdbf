"""The people of a workspace and their roles. They are deactivated, never deleted, so their ratings stay."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission, Role, allows
from reviewkit.services.context import Context, add, audit, fetch, needs

MAX_NAME = 100


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    roles: frozenset[Role]
    active: bool
    email: str | None = None


@needs(*Permission)
def me(ctx: Context) -> Person:
    with ctx.db.read() as conn:
        return load_person(conn, ctx.person_id)


@needs(Permission.READ)
def reviewers(ctx: Context) -> list[Person]:
    """Everyone who can be given items to rate."""
    with ctx.db.read() as conn:
        return load_reviewers(conn)


@needs(Permission.READ)
def find_reviewer(ctx: Context, name: str) -> Person:
    return _called(name, reviewers(ctx), "reviewer")


@needs(Permission.ADMINISTER)
def find(ctx: Context, name: str) -> Person:
    with ctx.db.read() as conn:
        return _called(name, load_people(conn), "person")


@needs(Permission.EDIT)
def add_reviewer(ctx: Context, name: str) -> Person:
    """The reviewer of this name, added if need be. They cannot sign in until an admin invites them."""
    with ctx.db.write() as conn:
        person = ensure_person(conn, name)
        if not person.active or (person.roles and not allows(person.roles, Permission.RATE)):
            raise ReviewkitError(f"{person.name} may not rate. An admin can change that on the People page.")
        return person if person.roles else change(conn, ctx, person.id, roles=[Role.REVIEWER])


@needs(Permission.ADMINISTER)
def edit(ctx: Context, person_id: int, **fields: Any) -> Person:
    """Change any of `name`, `email`, `roles` and `active`."""
    with ctx.db.write() as conn:
        return change(conn, ctx, person_id, **fields)


def load_person(conn: Connection, person_id: int) -> Person:
    return _person(fetch(conn, t.person, person_id))


def load_people(conn: Connection) -> list[Person]:
    return [_person(row) for row in conn.execute(select(t.person).order_by(t.person.c.id))]


def load_reviewers(conn: Connection) -> list[Person]:
    return [each for each in load_people(conn) if each.active and allows(each.roles, Permission.RATE)]


def load_admins(conn: Connection) -> list[Person]:
    return [each for each in load_people(conn) if each.active and Role.ADMIN in each.roles]


def ensure_raters(conn: Connection, names: Iterable[str]) -> dict[str, int]:
    """The person behind each name in an import. Those who are new get no role, and cannot sign in."""
    known = {name: person_id for name, person_id in conn.execute(select(t.person.c.name, t.person.c.id))}
    return {
        name: known.get(name) or add(conn, t.person, name=name, origin="imported", roles=[]) for name in names
    }


def ensure_person(conn: Connection, name: str) -> Person:
    """The person of this name. One who is new has no role yet."""
    people = load_people(conn)
    if known := [person for person in people if person.name in (name, _tidy(name))]:
        return known[0]
    return load_person(conn, add(conn, t.person, name=_free_name(name, people), origin="member", roles=[]))


def change(conn: Connection, ctx: Context, person_id: int, **fields: Any) -> Person:
    # Two admins who remove each other at once must take turns, or neither would be left.
    conn.execute(select(t.workspace).with_for_update())
    before = load_person(conn, person_id)
    others = [person for person in load_people(conn) if person.id != person_id]
    if fields.get("name", before.name) != before.name:
        fields["name"] = _free_name(fields["name"], others)
    if "email" in fields:
        fields["email"] = _free_email(fields["email"], others)
    if "roles" in fields:
        fields["roles"] = frozenset(map(Role, fields["roles"]))
    changes = {key: value for key, value in fields.items() if value != getattr(before, key)}
    if "roles" in changes:
        if not changes["roles"]:
            raise ReviewkitError("Give at least one role, or remove the person.")
        changes["roles"] = in_order(changes["roles"])
    if changes:
        conn.execute(update(t.person).filter_by(id=person_id).values(changes))
        if not load_admins(conn):
            raise ReviewkitError(f"{before.name} is the last admin. Make someone else an admin first.")
        if changes.get("active") is False:
            end_credentials(conn, person_id=person_id)
        if "email" in changes:
            end_credentials(conn, person_id=person_id, kind="oidc")
        audit(conn, ctx, "person.change", before.name, **changes)
    return load_person(conn, person_id)


def end_credentials(conn: Connection, **which: Any) -> None:
    # Backdated to its start, so that a second server's slower clock cannot keep it alive.
    live = update(t.credential).filter_by(**which).where(t.credential.c.expires_at > now())
    conn.execute(live.values(expires_at=t.credential.c.created_at))


def in_order(roles: Iterable[Role]) -> list[Role]:
    return sorted(roles, key=list(Role).index)


def _person(row: AnyRow) -> Person:
    return Person(row.id, row.name, frozenset(map(Role, row.roles)), row.active, row.email)


def _called(name: str, people: list[Person], kind: str) -> Person:
    known = {person.name: person for person in people}
    if name not in known:
        raise NotFound(f"No {kind} is called “{name}”. {kind.capitalize()}s: {', '.join(known)}.")
    return known[name]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _free_name(name: str, others: list[Person]) -> str:
    name = _tidy(name)
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise ReviewkitError(f"A name needs 1 to {MAX_NAME} printable characters.")
    for other in others:
        if other.name.casefold() == name.casefold():
            raise Conflict(
                f"Someone is called “{other.name}” already. Write it that way, or use another name."
            )
    return name


def _free_email(email: str | None, others: list[Person]) -> str | None:
    if not (email := (email or "").strip().lower()):
        return None
    if not (email.isprintable() and re.fullmatch(r"[^@\s<>]{1,64}@[^@\s<>]{1,255}", email)):
        raise ReviewkitError("An e-mail address looks like name@example.com.")
    for other in others:
        if other.email == email:
            raise Conflict(f"That e-mail address belongs to {other.name}.")
    return email
