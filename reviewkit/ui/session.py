"""The workspace that this server holds, and who is using it."""

import functools
import threading
from collections.abc import Mapping
from weakref import WeakSet

import streamlit as st

from reviewkit.db.database import Database
from reviewkit.domain.errors import Forbidden
from reviewkit.domain.settings import load_settings
from reviewkit.services import access
from reviewkit.services.context import SIGNED_OUT, Context, is_team, open_workspace

COOKIE = "reviewkit_session"
_OIDC_COOKIES = "_streamlit_user"

_teams: WeakSet[Database] = WeakSet()
# Only a script can read OIDC claims, so it notes here whom it met, for requests that run no script.
_met: dict[frozenset[tuple[str, str]], Context] = {}
_opening = threading.Lock()


def operator() -> Context:
    # The worker and the first page ask at once, and must share one database and its write lock.
    with _opening:
        return _opened()


@functools.cache
def _opened() -> Context:
    return open_workspace(load_settings())


def serving_team() -> bool:
    """Once true, true until the server stops: a stranger who is connected must never become the operator."""
    db = operator().db
    if db not in _teams:
        with db.read() as conn:
            if is_team(conn):
                _teams.add(db)
    return db in _teams


def context() -> Context:
    """The person behind this browser tab. Every page and fragment starts here."""
    if ctx := st.session_state.get("visitor") or identify():
        return ctx
    raise Forbidden(SIGNED_OUT)


def identify() -> Context | None:
    """Look the visitor up afresh, as every full run does. None for a stranger."""
    ctx = visitor()
    if st.session_state.get("visitor", ctx) != ctx:
        st.session_state.clear()
    browser = _browser(st.context.cookies)
    if ctx:
        st.session_state["visitor"] = _met[browser] = ctx
    else:
        _met.pop(browser, None)
    return ctx


def visitor() -> Context | None:
    db, settings = operator().db, operator().settings
    if not serving_team():
        return Context(db, settings, operator().person_id, operator="solo")
    cookies = st.context.cookies
    ctx = access.by_cookie(db, settings, cookies[COOKIE]) if COOKIE in cookies else None
    if ctx is None and st.user.get("is_logged_in"):
        return access.by_oidc(db, settings, st.user.to_dict())
    return ctx


def last_met(cookies: Mapping[str, str]) -> Context | None:
    """Who the browser with these cookies was at its last full run."""
    return _met.get(_browser(cookies))


def _browser(cookies: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    return frozenset((name, cookies[name]) for name in cookies if name.startswith((COOKIE, _OIDC_COOKIES)))
