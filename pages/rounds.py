import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services import rounds
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.rounds.new import new_round
from reviewkit.ui.rounds.progress import show_rounds
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading("Rounds", "Draw a sample, give it to your experts, and follow their progress.")
with st.container(width=420):
    dataset = pick_dataset(ctx)

found = rounds.list_rounds(ctx, dataset.id)
if ctx.may(Permission.EDIT) and (not found or switch(["Progress", "New round"]) == "New round"):
    new_round(ctx, dataset)
elif found:
    show_rounds(ctx, found)
else:
    st.info("This dataset has no round yet. A lead starts the first one here.")
