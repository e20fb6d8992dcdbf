import streamlit as st

from reviewkit.formats.cells import count
from reviewkit.services import reviews
from reviewkit.ui.card import rating_card
from reviewkit.ui.navigation import link
from reviewkit.ui.session import context
from reviewkit.ui.widgets import choose, heading

queues = {queue.name: queue for queue in reviews.queues(context()) if queue.purpose == "review"}
if not queues:
    heading("Rate", "Read an answer, press a key, and the next one appears.")
    st.info("Nothing is waiting for you. Your items will appear here when a round starts.")
    link("rounds", "Start a round")
    rating_card(None)
    st.stop()

with st.container(horizontal=True, vertical_alignment="center"):
    # Not remembered, or a finished round would hide the one that is waiting.
    queue = choose("Round", queues, "queue", across_pages=False, label_visibility="collapsed", width=420)
    if waiting := sum(each.total - each.done for each in queues.values() if each is not queue):
        st.caption(f"Also waiting for you: {count(waiting, 'item')} in other rounds.")
rating_card(queue)
