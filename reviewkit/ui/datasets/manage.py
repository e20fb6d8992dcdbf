"""Exporting a dataset, and deleting it."""

from functools import partial

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Mode
from reviewkit.formats.export import Kind
from reviewkit.services import datasets, exports, measures
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.ui.navigation import go
from reviewkit.ui.widgets import announce, download

_KINDS: dict[str, Kind] = {"CSV": "csv", "Excel": "xlsx", "JSONL": "jsonl"}
_RATINGS: dict[Mode, tuple[str, str]] = {
    "single": ("Ratings", "ratings"),
    "pair": ("Verdicts on pairs", "verdicts"),
}


def manage(ctx: Context, dataset: Dataset) -> None:
    kind = _KINDS[st.radio("Format", list(_KINDS), horizontal=True)]

    with st.container(horizontal=True):
        download(
            "Questions and answers",
            partial(exports.items_file, ctx, dataset.id, kind),
            f"{dataset.name}-items.{kind}",
        )
        for mode, (label, name) in _RATINGS.items():
            if measures.list_measures(ctx, dataset.id, mode):
                download(
                    label,
                    partial(exports.ratings_file, ctx, dataset.id, kind, mode),
                    f"{dataset.name}-{name}.{kind}",
                )
    st.caption("These files import again unchanged. People’s ratings on sealed samples are left out.")

    if ctx.may(Permission.EDIT):
        with st.expander("Delete this dataset"):
            st.warning(f"This deletes {datasets.contents(ctx, dataset.id)}. It cannot be undone.")
            typed = st.text_input("Type the dataset’s name to confirm", key=f"delete-{dataset.id}")
            if st.button("Delete for good", disabled=typed.strip() != dataset.name):
                datasets.delete_dataset(ctx, dataset.id)
                announce(f"Deleted “{dataset.name}”.")
                go("datasets")
