"""Where the experts differ among themselves, which is where the rubric is unclear."""

import pandas as pd
import streamlit as st

from reviewkit.formats.item_html import item_html
from reviewkit.services import adjudication, reviewer_report
from reviewkit.services.context import Context
from reviewkit.services.reviewer_report import Disagreement, Split
from reviewkit.services.rounds import Round
from reviewkit.ui.card import sides
from reviewkit.ui.navigation import link
from reviewkit.ui.widgets import choose, finding, page_of, table


def show_disagreements(ctx: Context, round_: Round) -> None:
    found = reviewer_report.disagreements(ctx, round_.id)
    if not any(each.compared for each in found):
        st.info(
            "No item has been rated by two reviewers yet. Start a round with two or more ratings per item."
        )
        return
    finding(_finding(found[0]))
    rows = [
        (each.criterion.name, each.compared, each.disputed, each.adjudicated, each.alpha.text(".2f"))
        for each in found
    ]
    columns = ["Criterion", "Rated twice or more", "Disputed", "Adjudicated", "Alpha (0.8 is reliable)"]
    shown = columns[:3] if round_.sealed else columns
    table(pd.DataFrame(rows, columns=columns)[shown], f"disagreements-{round_.name}")
    if round_.sealed:
        st.info("This sample is sealed for sign-off, so its items are neither shown nor adjudicated.")
    elif disputed := {each.criterion.name: each for each in found if each.disputed}:
        if any(each.adjudicated < each.disputed for each in found):
            link("adjudicate", "Adjudicate the disputes", round=round_.name)
        with st.container(horizontal=True):
            chosen = choose("Criterion", disputed, "criterion", width=320)
            split = choose("Reviewers chose", {str(each): each for each in chosen.splits}, "split", width=520)
        _items(ctx, round_, chosen, split)


def _finding(worst: Disagreement) -> str:
    if not worst.disputed:
        return "The reviewers gave the same answers on every item that two of them rated."
    share = f"{worst.disputed:,} of {worst.compared:,} items"
    most = f"The reviewers differ most on “{worst.criterion.name}”: {share}."
    if not worst.splits:  # the sample is sealed
        return most
    commonest = worst.splits[0]
    return (
        f"{most} "
        f"On {commonest.items:,} they are torn between {' and '.join(f'“{a}”' for a in commonest.answers)}, "
        "so that is where clearer wording would help most."
    )


def _items(ctx: Context, round_: Round, chosen: Disagreement, split: Split) -> None:
    if hidden := split.items - len(split.subject_ids):
        st.caption(f"Hidden until you have rated them yourself: {hidden:,}.")
    if chosen.criterion.mode == "pair":
        st.caption("A is the answer on the left.")
    shown = page_of(split.subject_ids, "disputes", size=5)
    for dispute in adjudication.disputes(ctx, round_.id, chosen.criterion_id, shown):
        with st.container(border=True):
            st.text(sides(chosen.criterion, dispute.sides))
            st.html(item_html(dispute.item, chosen.criterion.evidence))
