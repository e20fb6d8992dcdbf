"""The way to a first verdict on a pair."""

import streamlit as st

from reviewkit.services import datasets
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step


def to_experts(dataset: Dataset) -> None:
    link(
        "rounds",
        "Have experts compare pairs",
        dataset=dataset.name,
        view="New round",
        kind="Pairs, side by side",
    )


def to_judge(dataset: Dataset) -> None:
    link("judges", "Run a judge on pairs, in both orders", dataset=dataset.name, view="Run", on="Every pair")


def first_pairs(ctx: Context, dataset: Dataset) -> None:
    """The empty state. It ends the page."""
    systems = datasets.systems(ctx, dataset.id)
    if len(systems) < 2:
        has = f"only “{systems[0]}”" if systems else "no answers"
        message = f"A pair needs two systems’ answers to one question, and this dataset has {has}."
        next_step(message, "datasets", "Import another system’s answers", dataset=dataset.name, view="Import")
    with st.container(border=True):
        st.text(f"Nobody has compared the answers of these {len(systems):,} systems yet.")
        to_experts(dataset)
        to_judge(dataset)
    st.stop()
