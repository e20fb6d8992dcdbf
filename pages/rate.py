import streamlit as st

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

rating_card(choose("Round", queues, "queue", label_visibility="collapsed", width=420))
