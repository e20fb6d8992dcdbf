"""The pages, grouped by task and filtered by role."""

import logging
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.layout import APP_FOLDER
from reviewkit.domain.permissions import Permission, Role, allows
from reviewkit.ui import account
from reviewkit.ui.datasets.holding import held_upload
from reviewkit.ui.session import context, identify
from reviewkit.ui.widgets import attempt

FOLDER = APP_FOLDER / "pages"


class Screen(NamedTuple):
    group: str
    title: str
    icon: str
    permission: Permission


SCREENS = {
    "home": Screen("", "Home", "home", Permission.READ),
    "rate": Screen("Review", "Rate", "rate_review", Permission.RATE),
    "adjudicate": Screen("Review", "Adjudicate", "gavel", Permission.EDIT),
    "datasets": Screen("Set up", "Datasets", "database", Permission.READ),
    "rubrics": Screen("Set up", "Rubrics", "checklist", Permission.READ),
    "rounds": Screen("Set up", "Rounds", "groups", Permission.READ),
    "judges": Screen("Calibrate", "Judges", "smart_toy", Permission.READ),
    "agreement": Screen("Calibrate", "Agreement", "handshake", Permission.READ),
    "pairwise": Screen("Calibrate", "Pairwise", "compare_arrows", Permission.READ),
    "improve": Screen("Calibrate", "Improve", "build", Permission.READ),
    "bedrock": Screen("Evaluate", "Bedrock jobs", "cloud", Permission.READ),
    "results": Screen("Evaluate", "Results", "bar_chart", Permission.READ),
    "retrieval": Screen("Evaluate", "Retrieval", "manage_search", Permission.READ),
    "agents": Screen("Evaluate", "Agents", "account_tree", Permission.READ),
    "signoff": Screen("Decide", "Sign-off", "verified", Permission.READ),
    "people": Screen("Admin", "People", "person_add", Permission.ADMINISTER),
    "settings": Screen("Admin", "Settings", "settings", Permission.ADMINISTER),
}


def page(name: str, *, default: bool = False) -> st.Page:
    screen = SCREENS[name]
    return st.Page(
        FOLDER / f"{name}.py", title=screen.title, icon=f":material/{screen.icon}:", default=default
    )


def link(name: str, label: str, **selection: str) -> None:
    """A link to another page, shown only to those who may open it."""
    if context().may(SCREENS[name].permission):
        st.page_link(
            FOLDER / f"{name}.py", label=label, icon=":material/arrow_forward:", query_params=selection
        )


def go(name: str, **selection: str) -> None:
    st.switch_page(FOLDER / f"{name}.py", query_params=selection)


def run() -> None:
    try:
        ctx = identify()
        roles = ctx.roles() if ctx else frozenset()
    except ReviewkitError as error:
        # The cause can name the database's host, so it goes to the log and not to a possible stranger.
        logging.getLogger(__name__).warning("%s", error)
        account.stranger("reviewkit cannot open its workspace. Try again in a moment, or tell your admin.")
        return
    only_rating = roles == {Role.REVIEWER}
    # Without an icon of its own, the tab would take the page's, which the browser fetches from Google.
    st.set_page_config(
        page_icon="✅", layout="wide", initial_sidebar_state="collapsed" if only_rating else 200
    )
    if not (ctx and roles):
        # Every address gives the same sentence, and the menu of a tab that was signed in goes.
        doors = [st.Page(account.stranger, title="reviewkit", url_path=name) for name in SCREENS]
        st.navigation(doors, position="hidden").run()
        return
    st.html(Path(__file__).with_name("item.css"))
    st.html(Path(__file__).with_name("page.css"))
    groups: dict[str, list[st.Page]] = {}
    for name, screen in SCREENS.items():
        if allows(roles, screen.permission):
            first = not groups
            groups.setdefault(screen.group, []).append(page(name, default=first))
    with attempt():
        chosen = st.navigation(groups, position="hidden" if only_rating else "sidebar", expanded=True)
        if ctx.session_id:
            account.signed_in(ctx)
        if chosen.title != SCREENS["datasets"].title:
            held_upload.clear()
        chosen.run()
