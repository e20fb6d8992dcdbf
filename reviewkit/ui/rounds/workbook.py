"""For experts who will only use Excel."""

from functools import partial

import streamlit as st

from reviewkit.formats.batch import File
from reviewkit.services import workbooks
from reviewkit.services.context import Context
from reviewkit.services.rounds import Round
from reviewkit.ui.widgets import announce, attempt, download


def exchange_workbook(ctx: Context, round_: Round, waiting: list[str]) -> None:
    out, back = st.columns(2)
    with out:
        if reviewer := st.selectbox("A blind workbook for", waiting, key=f"workbook-for-{round_.id}"):
            blank = partial(workbooks.blank, ctx, round_.id, reviewer)
            download("Download the workbook", blank, f"{round_.name}-{reviewer}.xlsx")
    with back, attempt():
        filled = st.file_uploader("A workbook that has been filled in", "xlsx", key=f"workbook-{round_.id}")
        if filled and st.button("Store its ratings", key=f"store-{round_.id}", type="primary"):
            count = workbooks.take_back(ctx, round_.id, File(filled.name, filled.getvalue()))
            announce(f"Stored {count:,} new ratings from the workbook.")
            st.rerun()
