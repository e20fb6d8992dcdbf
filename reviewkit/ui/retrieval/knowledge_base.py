"""Calls to a Bedrock knowledge base. Each form says how many it will make before it makes any."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.retrieval_trials import COUNTS, Limits, Search, Trial
from reviewkit.formats.trec import filter_from
from reviewkit.reports import retrieval as words
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.retrieval import filling, labels, trials
from reviewkit.ui import widgets
from reviewkit.ui.navigation import go
from reviewkit.ui.retrieval.scores import number
from reviewkit.ui.retrieval.sources import FILTER_HELP

_TYPES = ("SEMANTIC", "HYBRID")
_NO_ID = "Give the knowledge base's id to see how many calls this takes. None is made until you start."
_STAY = "Stay on this page while it runs. What has finished is kept."


def show_fill(ctx: Context, dataset: Dataset) -> None:
    st.markdown("Put this dataset's questions to a knowledge base, and keep its results as a new system.")
    fields = _base_fields()
    with st.container(horizontal=True):
        fields |= _setting_fields()
        fields["generator"] = st.text_input(
            "Model that answers", placeholder="None: retrieve only", help="Its ARN."
        )
        fields["system"] = st.text_input("System name", placeholder="Its id and settings")
    if not fields["id"]:
        st.caption(_NO_ID)
        return
    search = _search(fields)
    plan = filling.plan(ctx, dataset.id, search)
    st.info(widgets.plain(f"{plan} {_STAY}"))
    if st.button("Fill the dataset", type="primary", disabled=not plan.calls):
        filled = filling.fill(ctx, dataset.id, search, _progress_bar("questions"))
        if filled.left:
            st.error(widgets.plain(str(filled)))
        else:
            widgets.announce(str(filled))
            go("retrieval", dataset=dataset.name, view="Ranking", retriever=search.system_name)


def show_trials(ctx: Context, dataset: Dataset) -> None:
    earlier = {
        f"{started:%Y-%m-%d %H:%M:%S} UTC: {found[0].search.id}, "
        + (f"{len(found)} settings" if len(found) > 1 else found[0].search.label): found
        for started, found in trials.history(ctx, dataset.id).items()
    }
    if ctx.may(Permission.EDIT):
        with st.expander("Run a new test", expanded=not earlier), widgets.attempt():
            _new_trials(ctx, dataset)
    elif not earlier:
        st.info("Nobody has timed a knowledge base on this dataset yet. A lead can do that here.")
    if earlier:
        found = widgets.choose("Test", earlier, "test")
        if len(found) == 1 and found[0].recall.value is None:
            _show_latency(found[0])
        else:
            _show_grid(found)


def _new_trials(ctx: Context, dataset: Dataset) -> None:
    grid = (
        st.radio("What to test", ["Time one setting", "Compare settings"], horizontal=True)
        != "Time one setting"
    )
    fields, known = _base_fields(), labels.names(ctx, dataset.id)
    with st.container(horizontal=True):
        if grid:
            counts = st.multiselect("Result counts", range(1, 101), COUNTS)
            types = st.multiselect("Search types", _TYPES, placeholder="Its default")
            name = st.selectbox("Labels", known, placeholder="None yet")
        else:
            fields |= _setting_fields()
        calls = st.number_input("Timed calls for each setting", 1, trials.MAX_CALLS, 100 if grid else 400)
    if not fields["id"]:
        st.caption(_NO_ID)
        return
    search = _search(fields)
    if grid:
        plan = trials.Plan(search.grid(counts, types), calls, labels.load(ctx, dataset.id, name))
    else:
        plan = trials.Plan([search], calls)
    st.info(f"{plan} {_STAY}")
    if st.button("Start the test", type="primary"):
        trials.run(ctx, dataset.id, plan, _progress_bar("calls"))
        go("retrieval", dataset=dataset.name, view="Speed and cost", test="newest")


def _show_latency(trial: Trial) -> None:
    widgets.finding(words.latency_finding(trial))
    st.caption(widgets.plain(" ".join(words.trial_notes([trial]))))
    with st.container(horizontal=True):
        for name in ("p50", "p95", "p99"):
            widgets.figure(f"{name}, in milliseconds", getattr(trial, name), ",.0f")


def _show_grid(found: Sequence[Trial]) -> None:
    usual = Limits()
    with st.container(horizontal=True):
        limits = Limits(
            min_recall=number("Lowest recall", "recall", usual.min_recall, (0.0, 1.0), step=0.05),
            max_p95=number("Highest p95, in ms", "p95", usual.max_p95, (1.0, 1e6), step=100.0, format="%g"),
            token_price=number("Dollars for a million input tokens", "tokens", usual.token_price, (0.0, 1e4)),
            rerank_price=number("Dollars for 1,000 reranks", "rerank", usual.rerank_price, (0.0, 1e4)),
        )
    widgets.finding(words.grid_finding(found, limits))
    st.caption(widgets.plain(" ".join(words.trial_notes(found, limits))))
    dollars = {"$ per 1,000": st.column_config.NumberColumn(format="%.2f")}
    widgets.table(words.trials_table(found, limits), "settings", height="content", column_config=dollars)


def _base_fields() -> dict[str, Any]:
    fields: dict[str, Any] = {}
    with st.container(horizontal=True):
        fields["id"] = st.text_input("Knowledge base id", placeholder="Ten letters and digits").strip()
        fields["region"] = st.text_input("Region", placeholder="As configured")
        fields["concurrency"] = st.number_input("Calls at a time", 1, 64, 4)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        fields["reranker"] = st.text_input("Reranker", placeholder="None", help="A model's id or ARN.")
        if fields["reranker"]:
            fields["candidates"] = st.number_input("Results that it chooses from", 1, 100, 25)
        where = st.text_input("Filter", placeholder="None", help=FILTER_HELP)
        fields["managed"] = st.checkbox("Managed knowledge base")
    return fields | {"filter": where}


def _search(fields: dict[str, Any]) -> Search:
    """Read only once the whole form is drawn, so that a slip in the filter does not clear the rest."""
    return Search.parse(fields | {"filter": filter_from(fields["filter"])})


def _setting_fields() -> dict[str, Any]:
    return {
        "results": st.number_input("Results", 1, 100, 5),
        "search_type": st.selectbox("Search type", _TYPES, None, placeholder="Its default"),
    }


def _progress_bar(things: str) -> filling.Progress:
    bar = st.progress(0.0)
    return lambda done, total: bar.progress(done / total, f"{done:,} of {total:,} {things}")
