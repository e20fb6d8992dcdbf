import streamlit as st

from reviewkit.services import access
from reviewkit.ui.people import change_person, invite_person, people_table, show_link
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading

ctx = context()
heading("People", "Invite colleagues, and choose what each may do.")
if not access.team_mode(ctx):
    st.info(
        "You are working alone, with no sign-in. Links that you make here will work once you start the app "
        "with `reviewkit serve --team`."
    )
show_link()

members = access.members(ctx)
new, known = st.columns(2, border=True)
with new:
    invite_person(ctx, members)
with known:
    change_person(ctx, members)
people_table(members)
