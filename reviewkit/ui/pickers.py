"""Choosing what a page is about.

With nothing to choose from, a picker names the next step and ends the page.
"""

from typing import NoReturn

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Mode
from reviewkit.services import datasets, evidence, measures
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.evidence import Selection
from reviewkit.ui.navigation import link
from reviewkit.ui.session import context
from reviewkit.ui.widgets import choose, plain

POOLED = "All samples, pooled"
EVERYTHING = "Everything"
FOR_A_LEAD = "The next step is a lead’s."


def next_step(message: str, page: str, label: str, **selection: str) -> NoReturn:
    """An empty state. Only a lead can take the step, so others are not sent to a dead end."""
    with st.container(border=True, width="stretch"):
        st.markdown(plain(message))
        if context().may(Permission.EDIT):
            link(page, label, **selection)
        else:
            st.caption(FOR_A_LEAD)
    st.stop()


def pick_dataset(ctx: Context) -> Dataset:
    known = {dataset.name: dataset for dataset in datasets.list_datasets(ctx)}
    if not known:
        next_step("There are no answers in this workspace yet.", "datasets", "Import your answers")
    return choose("Dataset", known, "dataset")


def pick_slice(ctx: Context, dataset: Dataset, mode: Mode = "single") -> tuple[str, str] | None:
    slices = evidence.slices(ctx, dataset.id)
    if mode == "pair":
        slices.pop("system", None)  # a pair has two
    options = {f"{field}: {value}": (field, value) for field, values in slices.items() for value in values}
    return choose("Slice", {EVERYTHING: None, **options}, "slice") if options else None


def pick_selection(ctx: Context, dataset: Dataset, mode: Mode) -> Selection:
    """A criterion, the sample whose people's ratings count, and a slice."""
    known = {measure.name: measure for measure in measures.list_measures(ctx, dataset.id, mode)}
    if not known:
        things = "pairs" if mode == "pair" else "answers"
        next_step(
            f"Nobody has rated this dataset's {things} yet.", "rounds", "Start a round", dataset=dataset.name
        )
    measure = choose("Criterion", known, "criterion")
    samples: dict[str, tuple[int, ...]] = {
        s.name: (s.id,) for s in evidence.rated_samples(ctx, dataset.id, measure)
    }
    if len(samples) > 1:
        samples[POOLED] = tuple(sample_id for (sample_id,) in samples.values())
    sample_ids = choose("Experts’ sample", samples, "sample") if samples else ()
    return Selection(dataset.id, measure, sample_ids, pick_slice(ctx, dataset, mode))
