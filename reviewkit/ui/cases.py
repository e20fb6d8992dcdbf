"""The items behind a figure, with the experts' notes beside the judge's reasoning."""

from collections.abc import Collection, Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from reviewkit.domain.items import Item
from reviewkit.domain.scale import Scale
from reviewkit.formats.item_html import item_html
from reviewkit.services import evidence
from reviewkit.services.context import Context
from reviewkit.services.evidence import Case, Selection
from reviewkit.ui.widgets import page_of

_OUTCOMES = {"not_applicable": "Not applicable", "skipped": "Skipped", "failed": "Failed"}


def show_item(item: Item) -> DeltaGenerator:
    """Returns the place for what was said of it, which is above the item because that can be long."""
    st.text(" · ".join([item.id, *(f"{name}: {value}" for name, value in item.metadata.items())]))
    said = st.container(gap="xsmall")
    st.html(item_html(item))
    return said


def show_cases(
    ctx: Context, selection: Selection, subject_ids: Sequence[int], judges: Collection[str], key: str
) -> None:
    """A page of these subjects, with what the people and these judges said."""
    for case in page_of_cases(ctx, selection, subject_ids, key):
        show_case(case, selection.measure.criterion.scale, judges)


def page_of_cases(ctx: Context, selection: Selection, subject_ids: Sequence[int], key: str) -> list[Case]:
    return evidence.cases(ctx, selection, page_of(subject_ids, key, size=5))


def show_case(case: Case, scale: Scale, judges: Collection[str]) -> None:
    with st.container(border=True), show_item(case.subject.item):
        human = case.ratings["kind"] == "human"
        people, judge = st.columns(2)
        with people, st.container(gap="xsmall"):
            _opinions("Experts", case.ratings[human], scale)
        with judge, st.container(gap="xsmall"):
            _opinions("Judge", case.ratings[~human & case.ratings["rater"].isin(judges)], scale)


def _opinions(title: str, ratings: pd.DataFrame, scale: Scale) -> None:
    st.markdown(f"**{title}**")
    if ratings.empty:
        st.caption("No rating.")
    for row in ratings.to_dict("records"):
        said = _OUTCOMES.get(row["outcome"]) or scale.label(row["value"])
        about = [
            row["adjudicator"] and "adjudicator",
            row["earlier_wording"] and row["kind"] == "human" and "under earlier wording",
            "order" in row and row["kind"] == "judge" and f"{row['order'][0]} shown first",
            row["reason"].replace("_", " "),
        ]
        detail = ", ".join(part for part in about if part)
        st.text(
            f"{row['rater']}: {said}"
            + (f" ({detail})" if detail else "")
            + (f"\n“{row['note']}”" if row["note"] else "")
        )
