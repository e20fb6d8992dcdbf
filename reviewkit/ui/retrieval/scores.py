"""A retriever's figures, the questions behind them, and its cut-off."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Item, ranked
from reviewkit.domain.retrieval import METRICS, Scored
from reviewkit.reports import retrieval as words
from reviewkit.reports.charts import interval_chart
from reviewkit.reports.retrieval_charts import cutoff_chart, first_ranks, rank_chart
from reviewkit.stats.retrieval import compare
from reviewkit.stats.retrieval_cutoffs import lost_questions, tune
from reviewkit.ui import widgets

N = TypeVar("N", int, float)


@dataclass(frozen=True)
class About:
    """What a dataset adds to the bare rankings."""

    notes: Sequence[str] = ()
    item: Callable[[str], Item] | None = None


def number(label: str, key: str, default: N, limits: tuple[N, N], **options: Any) -> N:
    """A number box. What the user types lives in the URL; until then it follows `default`."""
    value, widget = default, f"number-{key}"
    with suppress(KeyError, ValueError):
        value = max(limits[0], min(limits[1], type(default)(st.query_params[key])))
    st.session_state[widget] = value

    def to_url() -> None:
        st.query_params[key] = str(st.session_state[widget])

    st.number_input(label, *limits, key=widget, on_change=to_url, **options)
    return value


def show_ranking(scored: Scored, baseline: Scored | None, about: About) -> None:
    changes = compare(scored, baseline) if baseline and len(scored.questions) else None
    compared = [words.comparison_finding(baseline, changes)] if baseline and changes else []
    widgets.finding("\n\n".join([words.finding(scored), *compared]))
    st.caption(widgets.plain(" ".join([*about.notes, *words.notes(scored)])))
    if scored.questions.empty:
        return
    with st.container(horizontal=True):
        for name, figure in scored.figures.items():
            widgets.figure(f"{METRICS[name]} at {scored.k}", figure, ".2f", words.EXPLANATIONS[name])
    left, *right = widgets.panes(2 if changes else 1)
    bars = left.altair_chart(rank_chart(scored), on_select="rerun").selection["bar"]
    metric = "ndcg"
    if changes:
        gains = {METRICS[name]: change.gain for name, change in changes.items()}
        chart = interval_chart(gains, "Difference from the baseline", limit=0)
        for row in right[0].altair_chart(chart, on_select="rerun").selection["row"]:
            metric = next(name for name, title in METRICS.items() if title == row["name"])
    with st.expander("All statistics"):
        widgets.table(words.metrics_table(scored, changes), "retrieval", wrap=True)
    table, title = words.questions_table(scored, baseline, metric), "The questions, worst first"
    for bar in bars:
        table = table[first_ranks(scored).reindex(table["Id"]).to_numpy() == bar["Rank"]]
        title = f"First relevant result: {bar['Rank'].lower()} ({len(table):,})"
    _show_questions(title, table, [scored, *filter(None, [baseline])], about)


def show_cutoff(scored: Scored, baseline: Scored | None, about: About) -> None:
    try:
        tuning = tune(scored, None, baseline)
    except ReviewkitError as error:
        st.info(widgets.plain(str(error)))
        return
    label = "The baseline’s cut-off" if baseline else "Cut-off"
    cutoff = number(label, "cutoff", tuning.cut.cutoff, (-1e12, 1e12), step=0.01, format="%g", width=200)
    if cutoff != tuning.cut.cutoff:
        tuning = tune(scored, cutoff, baseline)
    name, old_name = scored.ranking.name, baseline.ranking.name if baseline else ""
    widgets.finding(words.cutoff_finding(name, tuning, old_name))
    st.caption(
        "Click the curve to try a cut-off. One chosen on these questions will do a little worse on new ones."
        + " To see what it does under a new embedding model, make the old one the baseline." * (not baseline)
    )
    with st.container(horizontal=True):
        for field, title in words.CUT_FIGURES.items():
            widgets.figure(title, getattr(tuning.cut, field), ".0%")

    def follow() -> None:
        for point in st.session_state["cutoff-chart"].selection["point"]:
            st.query_params["cutoff"] = str(point["cutoff"])

    old = {f"{old_name} (baseline)": tuning.old} if tuning.old else {}
    st.altair_chart(cutoff_chart({name: tuning} | old), key="cutoff-chart", on_select=follow)
    if every := widgets.unfolded("Every cut-off", "cut-offs"):
        with every:
            widgets.table(tuning.curve.rename(columns=str.capitalize), "cut-offs")
    table = words.questions_table(scored).filter(["Id", "Question", "Relevant", "Found"])
    table = table.join(lost_questions(scored, cutoff).rename("Lost to the cut-off"), on="Id", how="inner")
    _show_questions(f"Questions that lose a relevant document ({len(table):,})", table, [scored], about)


def _show_questions(title: str, table: pd.DataFrame, systems: Sequence[Scored], about: About) -> None:
    st.header(title, anchor=False)
    if table.empty:
        return
    name = f"questions-{hash((title, *table['Id'].head(widgets.MAX_TABLE_ROWS)))}"
    shares = {column: st.column_config.NumberColumn(format="%.2f") for column in table.select_dtypes(float)}
    widgets.table(
        table,
        title.partition(" (")[0].lower(),
        key=name,
        on_select="rerun",
        selection_mode="single-row-required",
        column_config=shares,
        height=min(280, 38 + 35 * len(table)),
    )
    [row] = st.session_state[name]["selection"]["rows"] or [0]
    with st.container(border=True):
        _show_question(table["Id"].iloc[row], systems, about)


def _show_question(key: str, systems: Sequence[Scored], about: About) -> None:
    item = about.item(key) if about.item else Item(key)
    st.text(f"{key}: {item.prompt}" if item.prompt else key)
    for scored in systems:
        st.markdown(f"**{widgets.plain(scored.ranking.name)}**")
        results, missed = words.results_of(scored, key)
        for response in item.responses:
            if response.system == scored.ranking.name:
                results["Passage"] = [passage["text"] for passage in ranked(response.passages)][
                    : len(results)
                ]
        st.dataframe(
            results, hide_index=True, placeholder="–", row_height=70 if "Passage" in results else None
        )
        if missed:
            st.text(f"Not found: {', '.join(missed[:20])}{' …' * (len(missed) > 20)}")
