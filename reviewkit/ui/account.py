"""What a stranger sees, and signing out."""

import streamlit as st

from reviewkit.services import access, people
from reviewkit.services.context import Context
from reviewkit.ui.widgets import plain


def has_oidc() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def stranger(sentence: str = "") -> None:
    st.space("xlarge")
    with st.container(horizontal_alignment="center"):
        st.markdown(sentence or _way_in(), text_alignment="center")
        if not sentence and has_oidc() and st.button("Sign in", type="primary"):
            st.login()


def _way_in() -> str:
    if st.user.get("is_logged_in"):
        return "Sign in with an account whose verified e-mail address your admin has invited."
    if has_oidc():
        return "Sign in to use reviewkit, or open the personal link that your admin sent you."
    return "To use reviewkit, open the personal link that your admin sent you."


def signed_in(ctx: Context) -> None:
    name = people.me(ctx).name
    with st.sidebar:
        st.caption(plain(f"Signed in as {name}"))
        with st.popover("Sign out", icon=":material/logout:", type="tertiary"):
            again = "sign in again" if st.user.get("is_logged_in") else "ask your admin for a new link"
            st.write(f"To come back in this browser, you will have to {again}.")
            leaving = st.button("Sign out now")
    if leaving:
        access.sign_out(ctx)
        if st.user.get("is_logged_in"):
            st.logout()
            st.stop()
        st.rerun()
