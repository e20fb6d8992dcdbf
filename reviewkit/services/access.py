"""Signing in: personal links, OIDC accounts and the sessions that both lead to.

Only a token's digest is stored. Functions that take a `Database` first serve visitors who have no
context yet; the token or the provider's claims are their authority.
"""

import hashlib
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.db.database import Database
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.domain.permissions import Permission, Role
from reviewkit.domain.settings import Settings
from reviewkit.services import people
from reviewkit.services.context import OPERATOR_NAME, Context, add, audit, is_team, needs
from reviewkit.services.people import Person

LINK_DAYS = 7
SESSION_DAYS = 30
DEFAULT_ADDRESS = "http://127.0.0.1:8501"
_DEAD_LINK = "This link has been used, has expired or was withdrawn. Ask your admin for a new one."


@dataclass(frozen=True)
class Invitation:
    person: Person
    link: str
    expires_at: datetime


@dataclass(frozen=True)
class Member:
    person: Person
    status: str
    last_sign_in: datetime | None

    def row(self) -> dict[str, Any]:
        return {
            "name": self.person.name,
            "roles": people.in_order(self.person.roles),
            "email": self.person.email,
            "status": self.status,
            "last_sign_in": self.last_sign_in and self.last_sign_in.replace(microsecond=0),
        }


@needs(*Permission)
def team_mode(ctx: Context) -> bool:
    with ctx.db.read() as conn:
        return is_team(conn)


@needs(Permission.ADMINISTER)
def start_team(ctx: Context, address: str) -> Invitation | None:
    """Require sign-in from now on. Until an admin has signed in, returns a link for the first."""
    with ctx.db.write() as conn:
        if not is_team(conn):
            audit(conn, ctx, "workspace.team", address)
        conn.execute(update(t.workspace).values(team=True, address=address))
        admins = people.load_admins(conn)
        sessions = select(t.credential.c.id).where(
            t.credential.c.kind != "link", t.credential.c.person_id.in_([admin.id for admin in admins])
        )
        return None if conn.scalar(sessions) else _invitation(conn, ctx, admins[0], days=1)


@needs(Permission.ADMINISTER)
def end_team(ctx: Context) -> None:
    """Back to solo: every link and session ends, and the operator holds every role again."""
    with ctx.db.write() as conn:
        operator = conn.execute(select(t.person.c.id).filter_by(origin="operator")).scalar_one()
        people.change(conn, ctx, operator, roles=Role, active=True)
        conn.execute(update(t.workspace).values(team=False, address=None))
        conn.execute(delete(t.credential))
        audit(conn, ctx, "workspace.solo", "workspace")


@needs(Permission.ADMINISTER)
def members(ctx: Context) -> list[Member]:
    with ctx.db.read() as conn:
        everyone = people.load_people(conn)
        rows = conn.execute(select(t.credential).order_by(t.credential.c.id)).all()
    held: dict[int, list[AnyRow]] = {person.id: [] for person in everyone}
    for row in rows:
        held[row.person_id].append(row)
    last = {row.person_id: row.created_at for row in rows if row.kind != "link"}
    return [Member(person, _status(person, held[person.id]), last.get(person.id)) for person in everyone]


@needs(Permission.ADMINISTER)
def invite(
    ctx: Context, name: str, roles: Collection[Role] = (), email: str | None = None, days: int = LINK_DAYS
) -> Invitation:
    """A link that replaces any other. Someone of this name keeps their ratings, and by default roles."""
    with ctx.db.write() as conn:
        person = people.ensure_person(conn, name)
        person = people.change(
            conn,
            ctx,
            person.id,
            roles=roles or person.roles or [Role.REVIEWER],
            email=email or person.email,
            active=True,
        )
        people.end_credentials(conn, person_id=person.id, kind="link")
        return _invitation(conn, ctx, person, days)


@needs(Permission.ADMINISTER)
def revoke(ctx: Context, person_id: int) -> None:
    """Withdraw someone's link and sign them out everywhere. They keep their roles."""
    with ctx.db.write() as conn:
        people.end_credentials(conn, person_id=person_id)
        audit(conn, ctx, "person.revoke", people.load_person(conn, person_id).name)


@needs(*Permission)
def sign_out(ctx: Context) -> None:
    with ctx.db.write() as conn:
        people.end_credentials(conn, id=ctx.session_id)
        audit(conn, ctx, "person.sign_out", people.load_person(conn, ctx.person_id).name)


def invited(db: Database, token: str) -> Person:
    """Whose link this is. Asking changes nothing, so a mail scanner's visit does no harm."""
    with db.read() as conn:
        return people.load_person(conn, _link(conn, token).person_id)


def join(db: Database, settings: Settings, token: str, name: str = "") -> str:
    """Use up a link, and return the token for the browser's cookie. The first admin may give their name."""
    with db.write() as conn:
        link = _link(conn, token, lock=True)
        # All of them: each start of the server prints another for the first admin, perhaps into a log.
        people.end_credentials(conn, person_id=link.person_id, kind="link")
        ctx = Context(db, settings, link.person_id)
        if name.strip() and people.load_person(conn, ctx.person_id).name == OPERATOR_NAME:
            people.change(conn, ctx, ctx.person_id, name=name)
        cookie = secrets.token_urlsafe(32)
        _open_session(conn, ctx, "cookie", cookie)
        return cookie


def by_cookie(db: Database, settings: Settings, cookie: str) -> Context | None:
    with db.read() as conn:
        return _signed_in(db, settings, _credential(conn, "cookie", cookie))


def by_oidc(db: Database, settings: Settings, claims: Mapping[str, Any]) -> Context | None:
    """The invited person whose address the provider has verified.

    Each login gets a session of its own, so that signing out also stops tabs that still hold its claims.
    """
    login = repr([claims.get(name) for name in ("iss", "sub", "iat", "nonce")])
    email = str(claims.get("email")).lower()
    with db.read() as conn:
        session = _credential(conn, "oidc", login)
        person_id = conn.scalar(select(t.person.c.id).filter_by(email=email, active=True))
    # Amazon Cognito can send this claim as text.
    if session is None and person_id and claims.get("email_verified") in (True, "true"):
        with db.write() as conn:
            conn.execute(select(t.person).filter_by(id=person_id).with_for_update())  # two tabs at once
            if not _credential(conn, "oidc", login):
                _open_session(conn, Context(db, settings, person_id), "oidc", login)
            session = _credential(conn, "oidc", login)
    return _signed_in(db, settings, session)


def _invitation(conn: Connection, ctx: Context, person: Person, days: int) -> Invitation:
    token, expires_at = secrets.token_hex(24), now() + timedelta(days=days)
    add(conn, t.credential, person_id=person.id, kind="link", digest=_digest(token), expires_at=expires_at)
    audit(conn, ctx, "person.invite", person.name, roles=people.in_order(person.roles), days=days)
    address = ctx.settings.base_url or conn.scalar(select(t.workspace.c.address)) or DEFAULT_ADDRESS
    return Invitation(person, f"{address}/join/{token}", expires_at)


def _link(conn: Connection, token: str, *, lock: bool = False) -> AnyRow:
    if not is_team(conn):
        raise ReviewkitError("This link will work once reviewkit is started with “reviewkit serve --team”.")
    link = _credential(conn, "link", token, lock=lock)
    if link is None or link.expires_at <= now():
        raise Forbidden(_DEAD_LINK)
    return link


def _open_session(conn: Connection, ctx: Context, kind: str, token: str) -> None:
    expires_at = now() + timedelta(days=SESSION_DAYS)
    add(conn, t.credential, person_id=ctx.person_id, kind=kind, digest=_digest(token), expires_at=expires_at)
    name = people.load_person(conn, ctx.person_id).name
    audit(conn, ctx, "person.sign_in", name, by="OIDC" if kind == "oidc" else "link")


def _signed_in(db: Database, settings: Settings, session: AnyRow | None) -> Context | None:
    if session is None or session.expires_at <= now():
        return None
    return Context(db, settings, session.person_id, session.id)


def _credential(conn: Connection, kind: str, token: str, *, lock: bool = False) -> AnyRow | None:
    query = select(t.credential).filter_by(kind=kind, digest=_digest(token))
    return conn.execute(query.with_for_update() if lock else query).first()


def _digest(token: str) -> str:
    """A token is random and long, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _status(person: Person, credentials: list[AnyRow]) -> str:
    live = {row.kind for row in credentials if row.expires_at > now()}
    if not person.active:
        return "Removed"
    if live:
        return "Invited" if live == {"link"} else "Signed in"
    if credentials:
        return "Signed out" if any(row.kind != "link" for row in credentials) else "Link expired"
    return "Not invited"
