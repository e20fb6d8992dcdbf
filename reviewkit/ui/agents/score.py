"""Scoring stored spans on demand."""

import streamlit as st

from reviewkit.domain.agentcore import level_of
from reviewkit.services import samples
from reviewkit.services.agents import planning, reading, scoring
from reviewkit.services.context import Context
from reviewkit.ui import widgets
from reviewkit.ui.agents.evaluators import connect, pick_criterion
from reviewkit.ui.agents.traces import pick_traces
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step


def score_on_demand(ctx: Context) -> None:
    with st.container(horizontal=True):
        dataset, on = pick_traces(ctx), pick_criterion(ctx)
        drawn = [x for x in samples.list_samples(ctx, dataset.id) if x.mode == on.criterion.mode]
        scopes = {f"{x.name} ({x.size:,})": x.id for x in drawn if x.method != "all" and x.size}
        sample_id = scopes.get(st.selectbox("What to score", [*scopes, "Everything"]))
    account = connect(ctx)
    fitting = {name: x.id for name, x in account.evaluators.items() if x.level == level_of(on.criterion)}
    if not fitting:
        next_step("No evaluator has this criterion’s level.", "agents", "Create one", view="Evaluators")
    with st.container(horizontal=True):
        evaluator = fitting[st.selectbox("Evaluator", list(fitting))]
        levels = st.text_area(
            "What its labels mean",
            help="Needed only if its labels are not your levels. One on each line.",
            placeholder="Yes=Pass\nNo=Fail",
            height=68,
        )
    request = planning.Request(
        dataset.id, on, evaluator, sample_id, reading.pairs(levels.splitlines()), account.region
    )
    plan = planning.plan(ctx, request)
    widgets.finding(str(plan))
    st.caption("AWS charges for each score. Nothing is sent until you press Score.")
    if st.button("Score", type="primary", disabled=not plan.calls):
        with widgets.attempt():
            bar = st.progress(0.0, "Scoring. If you leave, what is done is kept.")
            widgets.announce(str(scoring.score(ctx, plan, bar.progress)))
            st.rerun()
    if plan.done:
        link("agreement", "Compare it with your experts", dataset=dataset.name, criterion=on.criterion.name)
