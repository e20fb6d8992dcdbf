"""Importing traces, and reading conversations."""

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.formats.batch import File
from reviewkit.formats.cells import count
from reviewkit.formats.item_html import item_html
from reviewkit.formats.read import read
from reviewkit.services.agents import traces
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.ui import widgets
from reviewkit.ui.navigation import go, link
from reviewkit.ui.pickers import next_step

_KINDS = {
    "Tool calls": "Rate tool calls",
    "Single answers": "Rate turns",
    "Whole conversations": "Rate whole conversations",
}


def pick_traces(ctx: Context) -> Dataset:
    known = {dataset.name: dataset for dataset in traces.list_datasets(ctx)}
    if not known:
        next_step(
            "There are no agent traces in this workspace yet.", "agents", "Import traces", view="Import"
        )
    # A glance at this page must not turn every other page to the traces.
    return widgets.choose("Dataset", known, "dataset", across_pages=False)


def import_traces(ctx: Context) -> None:
    uploads = st.file_uploader(
        "InvokeAgent event streams, or AgentCore spans together with their log events",
        ["json", "jsonl", "ndjson"],
        accept_multiple_files=True,
    )
    name = st.text_input("Dataset", "Agent traces", help="A new name, or a dataset to add to.")
    if st.button("Import", type="primary", disabled=not uploads):
        with widgets.attempt(), st.spinner("Importing…"):
            batch = read([File(each.name, each.getvalue()) for each in uploads])
            widgets.announce("\n".join([str(traces.store(ctx, batch, name)), *batch.notes]))
            go("agents", dataset=name.strip(), view="Conversations")


def show_conversations(ctx: Context) -> None:
    dataset = pick_traces(ctx)
    found = traces.conversations(ctx, dataset.id)
    turns, calls = (
        count(int(found["turns"].sum()), "turn"),
        count(int(found["tool_calls"].sum()), "tool call"),
    )
    widgets.finding(f"{count(len(found), 'conversation')}, with {turns} and {calls}.")
    widgets.warn(
        f"AgentCore cannot score {count(n, 'turn')}, whose spans are not valid sessionSpans: {fault}."
        for fault, n in traces.span_faults(ctx, dataset.id).items()
        if fault
    )
    with st.container(horizontal=True):
        for kind, label in _KINDS.items() if ctx.may(Permission.EDIT) else ():
            link("rounds", label, dataset=dataset.name, view="New round", kind=kind)
        link("agreement", "Compare a judge with your experts", dataset=dataset.name)
    if wanted := st.text_input("Find a conversation", placeholder="Part of its session id").strip():
        found = found[found["group"].str.contains(wanted, case=False, regex=False)]
    if found.empty:
        st.caption("No conversation has that in its id.")
    ids = widgets.page_of(found.index.tolist(), f"conversations-{dataset.id}", size=5)
    for id, item in zip(ids, traces.turns(ctx, ids), strict=True):
        with st.container(border=True):
            st.text(f"{item.group or item.id} · {count(found['turns'][id], 'turn')}")
            st.html(item_html(item))
