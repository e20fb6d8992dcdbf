"""The tools called against those expected."""

import pandas as pd
import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.trajectory import EXPECTED_FIELD, RULES, Trajectory
from reviewkit.formats.batch import File
from reviewkit.formats.cells import count
from reviewkit.formats.item_html import item_html
from reviewkit.reports.agents import RULE_TITLES, trajectory_finding, trajectory_rows
from reviewkit.reports.charts import interval_chart
from reviewkit.services.agents import traces, trajectories
from reviewkit.services.context import Context
from reviewkit.ui import widgets
from reviewkit.ui.agents.traces import pick_traces


def show_trajectories(ctx: Context) -> None:
    with (pickers := st.container(horizontal=True)):
        dataset = pick_traces(ctx)
        field = st.text_input("Metadata field", EXPECTED_FIELD, key="field", bind="query-params")
    if ctx.may(Permission.EDIT):
        _upload(ctx, dataset.id)
    with st.spinner("Matching the tool calls…"):
        found = trajectories.matches(ctx, dataset.id, field)
    if not found.rates:
        st.info("No tools are expected yet. Name the metadata field that lists them, or give them in a file.")
        return
    with pickers:
        system = widgets.choose("Agent", {name: name for name in found.rates}, "agent")
    rates = found.rates[system]
    widgets.finding(trajectory_finding(system, rates))
    with st.container(horizontal=True):
        for rule, title in RULE_TITLES.items():
            widgets.figure(title, rates[rule], ".0%", RULES[rule])
    if found.unchecked:
        st.caption(f"Left out: {count(found.unchecked, 'turn')} with no expected tools.")
    rows = {title: rates[rule] for rule, title in RULE_TITLES.items()}
    widgets.linked_chart(interval_chart(rows, "Share that match", style=".0%"), "rule")
    rule = widgets.choose(
        "Read those that fail", {title: rule for rule, title in RULE_TITLES.items()}, "rule"
    )
    _show_misses(ctx, [x for x in found.trajectories if x.system == system and not getattr(x, rule)])


def _upload(ctx: Context, dataset_id: int) -> None:
    with st.expander("Give expected tools or assertions in a file"):
        upload = st.file_uploader(
            "Columns: item_id, question or session_id; then expected_tools, assertions or both"
        )
        if st.button("Store", disabled=not upload) and upload:
            with widgets.attempt():
                rows = trajectories.expect(ctx, dataset_id, File(upload.name, upload.getvalue()))
                widgets.announce(f"Stored {count(rows, 'row')}.")
                st.rerun()


def _show_misses(ctx: Context, misses: list[Trajectory]) -> None:
    if not misses:
        st.caption("None fails.")
        return
    with st.expander(f"All {len(misses):,} as a table"):
        widgets.table(pd.DataFrame(trajectory_rows(misses)), "trajectories")
    shown = widgets.page_of(misses, "misses", size=5)
    for each, item in zip(shown, traces.turns(ctx, [x.response_id for x in shown]), strict=True):
        with st.container(border=True):
            expected, called = (" → ".join(names) or "no tool" for names in (each.expected, each.called))
            st.text(f"{each.id} · {each.difference}\nExpected: {expected}\nCalled: {called}")
            st.html(item_html(item))
