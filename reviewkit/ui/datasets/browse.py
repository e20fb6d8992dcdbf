"""Reading a dataset: search, filter, and one answer in full."""

import pandas as pd
import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services import datasets
from reviewkit.services.context import Context
from reviewkit.ui.cases import show_item
from reviewkit.ui.navigation import go
from reviewkit.ui.pickers import pick_dataset, pick_slice
from reviewkit.ui.widgets import page_of

_ROWS = 25
_CELL = 200


def browse(ctx: Context) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dataset = pick_dataset(ctx)
        text = st.text_input(
            "Search", key="search", bind="query-params", placeholder="An id, or words of a question or answer"
        )
        where = pick_slice(ctx, dataset)
        held = datasets.contents(ctx, dataset.id)
        if held.human_ratings and held.judge_ratings:
            if st.button("See the agreement", type="primary"):
                go("agreement", dataset=dataset.name)
        elif held.answers and ctx.may(Permission.EDIT) and st.button("Rate a sample", type="primary"):
            go("rounds", dataset=dataset.name, view="New round")
    st.caption(f"{held}.")
    if not held.answers:
        st.info(
            "These questions have no answers yet. "
            "Import a system's answers, or fetch them from a knowledge base."
        )
        st.dataframe(datasets.unanswered(ctx, dataset.id, _ROWS), hide_index=True)
        return
    found = datasets.search(ctx, dataset.id, text, where)
    if not found:
        st.info("No answer matches. Try fewer words, or another slice.")
        return

    listing = st.container()
    items = [subject.item for subject in datasets.subjects(ctx, list(page_of(found, "answers", _ROWS)))]
    rows = [
        (i.id, i.responses[0].system, (i.prompt or "")[:_CELL], (i.responses[0].text or "")[:_CELL])
        for i in items
    ]
    chosen = listing.dataframe(
        pd.DataFrame(rows, columns=["Id", "System", "Question", "Answer"]),
        hide_index=True,
        height=min(290, 37 + 33 * len(rows)),
        on_select="rerun",
        selection_mode="single-row-required",
    ).selection.rows
    if text or where:
        st.caption(f"{len(found):,} answers match.")
    show_item(items[chosen[0] if chosen else 0])
