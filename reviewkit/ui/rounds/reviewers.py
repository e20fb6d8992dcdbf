"""How each reviewer of a round is doing."""

import pandas as pd
import streamlit as st

from reviewkit.reports.charts import interval_chart
from reviewkit.services import reviewer_report
from reviewkit.services.context import Context
from reviewkit.services.reviewer_report import Reviewer
from reviewkit.services.rounds import Round
from reviewkit.ui.widgets import choose, finding, table

_CHARTED = 30


def show_reviewers(ctx: Context, round_: Round) -> None:
    by_criterion: dict[str, list[Reviewer]] = {}
    for each in reviewer_report.reviewers(ctx, round_.id):
        by_criterion.setdefault(each.criterion, []).append(each)
    if not round_.done:
        st.info("Nothing is rated in this round yet. Each reviewer's figures appear here as they rate.")
        return
    reviewers = choose("Criterion", by_criterion, "criterion", width=420)
    finding("This sample is sealed, so scores are not compared." if round_.sealed else _finding(reviewers))
    cells = pd.DataFrame([each.cells for each in reviewers]).rename(columns=str.capitalize)
    table(cells.loc[:, (cells != "–").any()], f"reviewers-{round_.name}", wrap=True)
    if round_.sealed:
        return
    st.caption(
        "Ranges are 95% intervals. Time is the median. Leniency is how many points kinder than their "
        "colleagues someone is on the same items; below 0 is harsher. "
        "Gold items have a known answer, and are not marked."
    )
    measured = [each for each in reviewers if each.leniency.value is not None]
    if furthest := sorted(measured, key=lambda each: -abs(each.leniency.value or 0))[:_CHARTED]:
        figures = {each.reviewer: each.leniency for each in furthest}
        st.altair_chart(interval_chart(figures, "Leniency, in points of the scale", limit=0))


def _finding(reviewers: list[Reviewer]) -> str:
    compared = [each for each in reviewers if each.agreement.value is not None]
    if not compared:
        return "No item has a score from two reviewers yet, so they cannot be compared with each other."
    shares = [each.agreement.value or 0 for each in compared]
    low, high = min(shares), max(shares)
    span = f"{low:.0%}" if round(low, 2) == round(high, 2) else f"between {low:.0%} and {high:.0%}"
    sentences = [f"Reviewers give the same score as a colleague {span} of the time."]
    kinder = [each.reviewer for each in compared if (each.leniency.low or 0) > 0]
    harsher = [each.reviewer for each in compared if (each.leniency.high or 0) < 0]
    for title, names in (("kinder", kinder), ("harsher", harsher)):
        if names:
            more = f" and {len(names) - 5} more" * (len(names) > 5)
            sentences.append(f"So far {title} than their colleagues: {', '.join(names[:5])}{more}.")
    return "\n".join(sentences)
