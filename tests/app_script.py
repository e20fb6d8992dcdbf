"""What AppTest runs in place of app.py, for which it would render nothing."""

from unittest.mock import patch

import streamlit as st

from reviewkit.ui import navigation

if __name__ != "__main__":
    pass  # AppTest makes this the main module, which an upload's process imports
elif name := st.session_state.pop("page_under_test", None):
    with patch.object(st.Page, "run", lambda _: navigation.go(name, **st.query_params.to_dict())):
        navigation.run()
else:
    navigation.run()
