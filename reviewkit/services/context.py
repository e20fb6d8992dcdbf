"""Who is acting, on which workspace, and whether they may.

A use case takes a `Context` first and is marked with `@needs`. A function that takes a `Connection`
first is a step that other services use inside their own transaction; pages and commands never call it.
"""

import functools
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from sqlalchemy import Connection, Table, bindparam, insert, select
from sqlalchemy.exc import IntegrityError

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.db.database import Database, database_url
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import Conflict, Forbidden, NotFound
from reviewkit.domain.permissions import Permission, Role, allows
from reviewkit.domain.settings import Settings

OPERATOR_NAME = "me"
SIGNED_OUT = "You are signed out. Reload this page to sign in again."

P = ParamSpec("P")
R = TypeVar("R")

# Built once, because they run before every use case.
_TEAM = select(t.workspace.c.team)
_ROLES = select(t.person.c.roles).where(t.person.c.id == bindparam("person"), t.person.c.active)
_SESSION_ROLES = _ROLES.join_from(t.person, t.credential).where(
    t.credential.c.id == bindparam("session"), t.credential.c.expires_at > bindparam("now")
)


@dataclass(frozen=True)
class Context:
    db: Database
    settings: Settings
    person_id: int
    session_id: int | None = None
    """The sign-in that this rests on. When it ends, so do the roles."""
    operator: Literal["server", "solo"] | None = None
    """Holds every role: always in a command or the worker, and in a tab until the workspace is a team's."""

    def roles(self) -> frozenset[Role]:
        """Read afresh each time, so that a change reaches tabs that are already open."""
        if self.operator:
            return frozenset(() if self.operator == "solo" and self.db.scalar(_TEAM) else Role)
        query = _ROLES if self.session_id is None else _SESSION_ROLES
        held = self.db.scalar(query, person=self.person_id, session=self.session_id, now=now())
        return frozenset(map(Role, held or ()))

    def may(self, permission: Permission) -> bool:
        return allows(self.roles(), permission)


def needs(
    *permissions: Permission,
) -> Callable[[Callable[Concatenate[Context, P], R]], Callable[Concatenate[Context, P], R]]:
    """Let a use case run only for someone who holds one of these permissions."""

    def guard(use_case: Callable[Concatenate[Context, P], R]) -> Callable[Concatenate[Context, P], R]:
        @functools.wraps(use_case)
        def guarded(ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> R:
            roles = ctx.roles()
            if not roles:
                raise Forbidden(SIGNED_OUT)
            if not any(allows(roles, permission) for permission in permissions):
                raise Forbidden(f"You may not {permissions[0].value}. Ask an admin for the role.")
            try:
                return use_case(ctx, *args, **kwargs)
            except IntegrityError as error:
                raise Conflict(
                    "Someone changed this at the same moment. Nothing was saved; try again."
                ) from error

        guarded.__dict__["permissions"] = permissions
        return guarded

    return guard


def open_workspace(settings: Settings) -> Context:
    """The workspace as its operator, who holds every role. It is created on first use."""
    db = Database(database_url(settings))
    operator = select(t.person.c.id).where(t.person.c.origin == "operator")
    with db.read() as conn:
        person_id = conn.scalar(operator)
    if person_id is None:
        with db.write() as conn:
            if not db.sqlite:
                conn.exec_driver_sql("LOCK TABLE workspace")
            person_id = conn.scalar(operator)
            if person_id is None:
                add(conn, t.workspace, uid=uuid.uuid4().hex)
                person_id = add(conn, t.person, name=OPERATOR_NAME, origin="operator", roles=list(Role))
    return Context(db, settings, person_id, operator="server")


def is_team(conn: Connection) -> bool:
    """Whether people sign in to this workspace. Otherwise its operator works alone."""
    return bool(conn.scalar(_TEAM))


def audit(conn: Connection, ctx: Context, action: str, target: str, **details: Any) -> None:
    event = {"action": action, "target": target, "details": details, "on_server": ctx.operator == "server"}
    add(conn, t.audit_event, person_id=ctx.person_id, **event)


def add(conn: Connection, table: Table, /, **values: Any) -> int:
    """Insert a row and return its id."""
    return int(conn.execute(insert(table).returning(table.c.id), values).scalar_one())


def fetch(conn: Connection, table: Table, row_id: int, *, lock: bool = False) -> AnyRow:
    """The row with this id. `lock` makes other writers of it wait for this transaction."""
    query = select(table).where(table.c.id == row_id)
    row = conn.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise NotFound(f"That {table.name.replace('_', ' ')} does not exist. It may have been deleted.")
    return row
