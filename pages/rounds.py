import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services import rounds
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.rounds.disagreements import show_disagreements
from reviewkit.ui.rounds.new import new_round
from reviewkit.ui.rounds.progress import pick_round, show_rounds
from reviewkit.ui.rounds.reviewers import show_reviewers
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading("Rounds", "Draw a sample, give it to your experts, and follow their progress.")
top, row = st.container(), st.container(horizontal=True)
with row:
    dataset = pick_dataset(ctx)

found = rounds.list_rounds(ctx, dataset.id)
views = ["Progress", "Reviewers", "Disagreements"] * bool(found) + ["New round"] * ctx.may(Permission.EDIT)
if not views:
    st.info("This dataset has no round yet. A lead starts the first one here.")
    st.stop()

with top:
    view = switch(views) if found else "New round"
if view == "New round":
    new_round(ctx, dataset)
elif view == "Progress":
    show_rounds(ctx, found)
else:
    with row:
        chosen = pick_round(found)
    (show_reviewers if view == "Reviewers" else show_disagreements)(ctx, chosen)
