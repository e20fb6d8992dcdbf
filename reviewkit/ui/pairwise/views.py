"""Who wins, and the pairs behind a judge's figures."""

from typing import Any

import pandas as pd
import streamlit as st

from reviewkit.domain.items import Item
from reviewkit.domain.pairwise import Preferences
from reviewkit.formats.export import table_file
from reviewkit.reports import pairwise as words
from reviewkit.reports.charts import interval_chart
from reviewkit.reports.pairwise_charts import WINNERS, orders_chart
from reviewkit.services.context import Context
from reviewkit.services.evidence import Selection
from reviewkit.services.pairwise import Compared
from reviewkit.ui import widgets
from reviewkit.ui.cases import aside, page_of_cases, show_item, side_by_side, with_note

_MAX_RANKED = 30


def show_systems(sources: dict[str, Preferences]) -> None:
    """Head to head for two systems, and otherwise the ranking."""
    if len({(match.system, match.opponent) for each in sources.values() for match in each.win_rates}) == 1:
        rows = {}
        for who, each in sources.items():
            [match] = each.win_rates
            rows[who] = match.rate
            if match.shown_first and match.shown_second:
                rows["… if always shown first"], rows["… if always shown second"] = (
                    match.shown_first,
                    match.shown_second,
                )
        st.altair_chart(interval_chart(rows, f"Win rate of {match.system}", style=".0%", limit=0.5))
        return
    for who, each in sources.items():
        if any(figure.value is not None for figure in each.ranking.values()):
            top, title = (
                dict(list(each.ranking.items())[:_MAX_RANKED]),
                f"{who}: chance against an average system",
            )
            st.altair_chart(interval_chart(top, title, style=".0%", limit=0.5))
    st.caption("Each head-to-head win rate, and the reason for any missing rank, is under “All statistics”.")


def show_tables(found: Compared, sources: dict[str, Preferences], judge: str | None) -> None:
    if sources:
        widgets.table(words.win_rate_table(sources), "win-rates")
    if any(each.ranking for each in sources.values()):
        widgets.table(words.ranking_table(sources), "ranking")
    if judge:
        widgets.table(
            words.statistics_table(found.report.judges[judge], found.report), "statistics", wrap=True
        )
    widgets.download(
        "Download every combined verdict",
        lambda: table_file(words.combined_table(found.pairs.combined()[0]), "csv"),
        "combined-verdicts.csv",
    )


def pick_cell(found: Compared, judge: str, key: str) -> tuple[int, int] | None:
    """The chart of one order against the other, and the cell that was clicked."""
    systems = found.report.systems
    sides = (
        f"A is {systems[0]} and B is {systems[1]}."
        if len(systems) == 2
        else "A is the system whose name sorts first."
    )
    st.caption(widgets.plain(f"{sides * (systems != ('A', 'B'))} Click a cell to read its pairs."))
    chart = st.altair_chart(orders_chart(found.report.judges[judge]), key=f"orders-{key}", on_select="rerun")
    clicked = chart.selection.get("cell")
    return (clicked[0]["a_first"], clicked[0]["b_first"]) if clicked else None


def pick_pairs(winners: pd.DataFrame, cell: tuple[int, int] | None) -> list[int]:
    """The subjects in the clicked cell, or else in the list that the reader chooses."""
    if cell:
        chosen = winners.index[(winners["a_first"] == cell[0]) & (winners["b_first"] == cell[1])]
        st.text(
            f"{WINNERS[cell[0]]} with A shown first, and {WINNERS[cell[1]]} with B shown first "
            f"({len(chosen):,})."
        )
        return chosen.tolist()
    lists = {}
    if "judge" in winners:
        lists["The verdict changed with the order"] = (winners["a_first"] - winners["b_first"]).abs() > 0
        lists["The judge and the experts differ"] = (winners["judge"] - winners["experts"]).abs() > 0
    lists["All pairs"] = winners.notna().any(axis=1)
    options = {name: winners.index[keep].tolist() for name, keep in lists.items() if keep.any()}
    return widgets.choose(
        "Show", options, "pairs", format_func=lambda name: f"{name} ({len(options[name]):,})", width=420
    )


def show_pairs(
    ctx: Context, selection: Selection, subject_ids: list[int], judge: str | None, key: str
) -> None:
    """Each pair, under the judge's two explanations side by side and the experts' notes."""
    for case in page_of_cases(ctx, selection, subject_ids, key):
        item, rows, said = case.subject.item, case.ratings.to_dict("records"), []
        if own := [row for row in rows if row["kind"] == "judge" and row["rater"] == judge]:
            orders = {
                f"The judge, with {first.system} shown first": [
                    _verdict(row, item) for row in own if row["order"] == order
                ]
                for order, first in zip(("AB", "BA"), item.responses, strict=True)
            }
            said.append(side_by_side(orders, otherwise="No verdict."))
            said.append(aside("A judge’s own words call the answer that it saw first A."))
        if experts := [_verdict(row, item) for row in rows if row["kind"] == "human"]:
            said.append(side_by_side({"Experts": experts}))
        show_item(item, *said)


def _verdict(row: dict[Any, Any], item: Item) -> str:
    """Winners go by their system's name, as A and B would be mistaken for the slots."""
    if row["outcome"] != "scored":
        said = f"{row['outcome']} ({row['reason']})".replace("_", " ").removesuffix(" ()").capitalize()
    elif value := row["value"]:
        said = f"{item.responses[value < 0].system} is {'much ' * (abs(value) > 1)}better"
    else:
        said = "Tie"
    who = f"{row['rater']}{' (adjudicator)' * row['adjudicator']}: " * (row["kind"] == "human")
    return with_note(who + said, row["note"])
