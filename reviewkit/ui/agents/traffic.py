"""Scoring an agent's own traffic: two time windows, or live."""

from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd
import streamlit as st

from reviewkit.domain.agentcore import Configuration
from reviewkit.domain.permissions import Permission
from reviewkit.reports.agents import TWO_AVERAGES, batch_notes, batch_rows
from reviewkit.services.agents import traffic
from reviewkit.services.context import Context
from reviewkit.ui import widgets
from reviewkit.ui.agents.evaluators import Account, connect


def compare_windows(ctx: Context) -> None:
    st.text("Score your agent’s own traffic in two time windows, such as before and after a release.")
    account = connect(ctx)
    known = {batch.id: batch.name for batch in traffic.list_batches(ctx, account.region)}
    if ctx.may(Permission.EDIT):
        with st.expander("Start batches for two time windows", expanded=len(known) < 2):
            _start(ctx, account)
    if len(known) < 2:
        st.caption("There are not yet two batches to compare.")
        return
    with st.container(horizontal=True):
        ids = [
            st.selectbox(side, list(known), n, known.__getitem__) for side, n in (("Before", 1), ("After", 0))
        ]
    before, after = (traffic.find_batch(ctx, id, account.region) for id in ids)
    st.text("\n".join(batch_notes(before, after)))
    if rows := batch_rows(before, after):
        widgets.table(
            pd.DataFrame(rows).rename(columns=lambda name: name.replace("_", " ").capitalize()), "batches"
        )
    st.info(TWO_AVERAGES, icon=":material/info:")


def _start(ctx: Context, account: Account) -> None:
    with st.form("windows", border=False):
        given = _source(account, "release")
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
        with st.container(horizontal=True):
            for side, days in (("before", 14), ("after", 7)):
                given[side] = [
                    st.datetime_input(f"{side.capitalize()}: {end} (UTC)", today - timedelta(back))
                    for end, back in (("from", days), ("until", days - 7))
                ]
        st.caption("AWS charges for every conversation that it finds in these windows.")
        if st.form_submit_button("Start both", type="primary"):
            with widgets.attempt():
                names = traffic.start_batches(ctx, traffic.Windows.parse(given))
                widgets.announce(f"Started {' and '.join(names)}. Refresh to follow them.")
                st.rerun()


def score_online(ctx: Context) -> None:
    st.text("Have AgentCore score a share of your agent’s live conversations as they happen.")
    account = connect(ctx)
    known = traffic.list_configurations(ctx, account.region)
    for each in known:
        _switch(ctx, each, account.region)
    with st.expander("A new configuration", expanded=not known), st.form("online", border=False):
        given = _source(account, "live")
        with st.container(horizontal=True):
            given["role_arn"] = st.text_input("Execution role ARN")
            given["percent"] = st.number_input("Percent of conversations to score", 0.01, 100.0, 10.0)
        given["enabled"] = st.checkbox("Turn it on now", True)
        st.caption("While it is on, AWS charges for each score and locks its evaluators against change.")
        if st.form_submit_button("Create the configuration", type="primary"):
            with widgets.attempt():
                widgets.announce(traffic.create_online(ctx, traffic.Online.parse(given)))
                st.rerun()


def _switch(ctx: Context, configuration: Configuration, region: str) -> None:
    state = "on, and AWS charges for each score" if configuration.on else "off"
    status = f" Status: {configuration.status}." * (configuration.status != "ACTIVE")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(f"{configuration.name} is {state}.{status} {configuration.failure}".strip(), width="stretch")
        # The key names the action, so a click on a page that is out of date never does the opposite.
        label = "Turn off" if configuration.on else "Turn on"
        pressed = st.button(label, key=f"{label}-{configuration.id}")
    if pressed:
        with widgets.attempt():
            widgets.announce(traffic.turn(ctx, configuration.id, region, on=not configuration.on))
            st.rerun()


def _source(account: Account, name: str) -> dict[str, Any]:
    with st.container(horizontal=True):
        name = st.text_input("Name", name)
        service = st.text_input("The agent’s service name", placeholder="my_agent.DEFAULT")
        logs = st.text_input("Log groups", placeholder="Separated by commas").replace(",", " ").split()
    chosen = [account.evaluators[each].id for each in st.multiselect("Evaluators", list(account.evaluators))]
    return {
        "name": name,
        "service": service,
        "log_groups": logs,
        "evaluators": chosen,
        "region": account.region,
    }
