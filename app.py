"""The entry point: `streamlit run app.py`."""

import streamlit as st

from reviewkit.ui import navigation
from reviewkit.ui.lifespan import lifespan
from reviewkit.ui.server import MIDDLEWARE, ROUTES


def main() -> None:
    navigation.run()


# A callable keeps Streamlit from serving pages/ by itself, which would skip sign-in.
app = st.App(main, routes=ROUTES, middleware=MIDDLEWARE, lifespan=lifespan)
