"""The items behind a figure, with the experts' notes beside the judge's reasoning.

Each is one piece of HTML: as a dozen of Streamlit's elements, five would take longer to draw than the rest.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st

from reviewkit.domain.items import Item
from reviewkit.domain.scale import Scale
from reviewkit.formats.item_html import item_html
from reviewkit.services import evidence
from reviewkit.services.context import Context
from reviewkit.services.evidence import Case, Selection
from reviewkit.ui.widgets import page_of

_OUTCOMES = {"not_applicable": "Not applicable", "skipped": "Skipped", "failed": "Failed"}


def show_item(item: Item, *said: str) -> None:
    """In a frame. `said` is HTML from `side_by_side` or `aside`, and goes first as the item can be long."""
    about = " · ".join([item.id, *(f"{name}: {value}" for name, value in item.metadata.items())])
    st.html(f'<article class="case"><p>{escape(about)}</p>{"".join(said)}{item_html(item)}</article>')


def side_by_side(opinions: Mapping[str, Iterable[str]], *, otherwise: str = "") -> str:
    """A column for each title, with its paragraphs."""
    columns = ""
    for title, texts in opinions.items():
        paragraphs = "".join(f"<p>{escape(text)}</p>" for text in texts)
        columns += f"<div><b>{escape(title)}</b>{paragraphs or aside(otherwise)}</div>"
    return f'<div class="said">{columns}</div>'


def aside(text: str) -> str:
    return f"<p><small>{escape(text)}</small></p>"


def with_note(said: str, note: str) -> str:
    return f"{said}\n“{note}”" if note else said


def show_cases(
    ctx: Context, selection: Selection, subject_ids: Sequence[int], judges: Collection[str], key: str
) -> None:
    """A page of these subjects, with what the people and these judges said."""
    for case in page_of_cases(ctx, selection, subject_ids, key):
        show_case(case, selection.measure.criterion.scale, judges)


def page_of_cases(ctx: Context, selection: Selection, subject_ids: Sequence[int], key: str) -> list[Case]:
    return evidence.cases(ctx, selection, page_of(subject_ids, key, size=5))


def show_case(case: Case, scale: Scale, judges: Collection[str]) -> None:
    rows = case.ratings.to_dict("records")
    opinions = {
        "Experts": [_opinion(row, scale) for row in rows if row["kind"] == "human"],
        "Judge": [_opinion(row, scale) for row in rows if row["kind"] == "judge" and row["rater"] in judges],
    }
    show_item(case.subject.item, side_by_side(opinions, otherwise="No rating."))


def _opinion(row: dict[Any, Any], scale: Scale) -> str:
    said = _OUTCOMES.get(row["outcome"]) or scale.label(row["value"])
    about = [
        row["adjudicator"] and "adjudicator",
        row["earlier_wording"] and row["kind"] == "human" and "under earlier wording",
        "order" in row and row["kind"] == "judge" and f"{row['order'][0]} shown first",
        row["reason"].replace("_", " "),
    ]
    detail = ", ".join(part for part in about if part)
    return with_note(f"{row['rater']}: {said}" + (f" ({detail})" if detail else ""), row["note"])
