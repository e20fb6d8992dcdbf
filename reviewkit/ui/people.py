"""The parts of the People page."""

import pandas as pd
import streamlit as st

from reviewkit.domain.errors import Conflict
from reviewkit.domain.permissions import Role
from reviewkit.services import access, people
from reviewkit.services.access import Invitation, Member
from reviewkit.services.context import Context
from reviewkit.services.people import Person
from reviewkit.ui.account import has_oidc
from reviewkit.ui.widgets import announce, attempt, plain, table

_ROLES = (
    "A **reviewer** rates their own items and sees nothing else. A **lead** sets up and runs the work, and "
    "can rate. An **owner** reads results and approves. An **admin** manages people and settings."
)


def show_link() -> None:
    made: Invitation | None = st.session_state.pop("invitation", None)
    if made:
        st.success(
            plain(
                f"Send this link to {made.person.name}. It works once, until {made.expires_at:%d %B %Y}, "
                "and cannot be shown again."
            )
        )
        st.code(made.link, language=None, wrap_lines=True)


def invite_person(ctx: Context, members: list[Member]) -> None:
    st.header("Invite someone", anchor=False)
    # Each invitation gets fresh fields, or the next person would be given the last one's roles.
    sent = st.session_state.get("invitations", 0)
    with st.form(f"invite-{sent}", border=False):
        name, roles, email = _fields(f"new-{sent}", Person(0, "", frozenset([Role.REVIEWER]), True))
        st.caption(_ROLES)
        if st.form_submit_button("Invite", type="primary"):
            with attempt():
                # A namesake would otherwise be handed a colleague's account.
                if any(each.person.name.split() == name.split() and each.person.roles for each in members):
                    raise Conflict("Someone has that name already. Choose them under “Change someone”.")
                made = access.invite(ctx, name, roles, email)
                st.session_state["invitations"] = sent + 1
                _show(made)


def change_person(ctx: Context, members: list[Member]) -> None:
    st.header("Change someone", anchor=False)
    by_id = {member.person.id: member for member in members}
    chosen = st.selectbox("Person", by_id, format_func=lambda key: by_id[key].person.name, key="person")
    person = by_id[chosen].person
    # Keyed by what is stored, so that the form never shows another person's values, or outdated ones.
    with st.form(f"change-{hash(person)}", border=False):
        name, roles, email = _fields(str(hash(person)), person)
        with st.container(horizontal=True):
            save = st.form_submit_button("Save")
            link = st.form_submit_button("New link" if person.active else "Invite again")
            revoke = person.active and st.form_submit_button(
                "Sign out everywhere", help="Also withdraws their link. They keep their roles."
            )
            remove = person.active and st.form_submit_button(
                "Remove", help="Ends their access at once. Their ratings stay."
            )
    with attempt():
        if link:
            roles = roles or [Role.REVIEWER]
        if save or link:
            person = people.edit(ctx, person.id, name=name, roles=roles, email=email)
        if link:
            _show(access.invite(ctx, person.name))
        elif save:
            _done(f"Saved {person.name}.")
        elif revoke:
            access.revoke(ctx, person.id)
            _done(f"{person.name} is signed out, and has no link.")
        elif remove:
            people.edit(ctx, person.id, active=False)
            _done(f"Removed {person.name}. Their ratings stay.")


def people_table(members: list[Member]) -> None:
    rows = [{**member.row(), "roles": ", ".join(member.row()["roles"])} for member in members]
    frame = pd.DataFrame(rows).set_axis(["Name", "Roles", "E-mail", "Status", "Last sign-in (UTC)"], axis=1)
    to_the_minute = {frame.columns[-1]: st.column_config.DatetimeColumn(format="YYYY-MM-DD HH:mm")}
    table(frame.dropna(axis=1, how="all"), "people", column_config=to_the_minute)


def _fields(key: str, person: Person) -> tuple[str, list[Role], str | None]:
    name = st.text_input("Name", person.name, key=f"name-{key}")
    roles = st.pills(
        "Roles",
        list(Role),
        default=people.in_order(person.roles),
        selection_mode="multi",
        format_func=str.capitalize,
        key=f"roles-{key}",
    )
    if not (has_oidc() or person.email):
        return name, roles, None
    explanation = "With it, they can also sign in through your identity provider."
    return name, roles, st.text_input("E-mail address", person.email, key=f"email-{key}", help=explanation)


def _show(made: Invitation) -> None:
    st.session_state["invitation"] = made
    st.rerun()


def _done(message: str) -> None:
    announce(message)
    st.rerun()
