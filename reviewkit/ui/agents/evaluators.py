"""Writing, creating and changing AgentCore evaluators. AWS is called only when someone asks."""

from typing import NamedTuple

import pandas as pd
import streamlit as st

from reviewkit.domain.agentcore import PLACEHOLDERS, Draft, Evaluator, check, level_of
from reviewkit.domain.bedrock.checks import errors
from reviewkit.reports.agents import changed, evaluator_rows
from reviewkit.services.agents import evaluators
from reviewkit.services.context import Context
from reviewkit.services.rubrics import PublishedCriterion
from reviewkit.ui import widgets
from reviewkit.ui.bedrock.messages import show_findings
from reviewkit.ui.pickers import next_step

_KEPT = "agentcore"


class Account(NamedTuple):
    region: str
    evaluators: dict[str, Evaluator]


def connect(ctx: Context) -> Account:
    """The evaluators in AWS, once they have been asked for. Until then it ends the page."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kept: Account | None = st.session_state.get(_KEPT)
        region = st.text_input("Region", kept.region if kept else "", placeholder="As configured", width=220)
        asked = st.button("Refresh" if kept else "Connect to AgentCore", icon=":material/cloud_sync:")
    if asked:
        with widgets.attempt(), st.spinner("Asking AWS…"):
            _remember(ctx, region)
            st.rerun()
    if not kept or kept.region != region:
        st.caption("This view uses your AWS account. Connect to go on.")
        st.stop()
    return kept


def _remember(ctx: Context, region: str) -> None:
    st.session_state[_KEPT] = Account(region, {x.name: x for x in evaluators.list_evaluators(ctx, region)})


def pick_criterion(ctx: Context) -> PublishedCriterion:
    if not (known := evaluators.criteria(ctx)):
        next_step(
            "No published rubric rates turns, tool calls or conversations.", "rubrics", "Write a rubric"
        )
    return widgets.choose("Criterion", known, "agent_criterion")


def show_evaluators(ctx: Context) -> None:
    st.header("A new evaluator", anchor=False)
    draft = _write(pick_criterion(ctx))
    show_findings(findings := draft.check())
    account = connect(ctx)
    if st.button("Create in AgentCore", type="primary", disabled=bool(errors(findings))):
        with widgets.attempt():
            widgets.announce(f"Created {evaluators.create(ctx, draft, account.region)}.")
            _remember(ctx, account.region)
            st.rerun()
    st.header("In your account", anchor=False)
    widgets.table(
        pd.DataFrame(evaluator_rows(account.evaluators.values())).rename(columns=str.capitalize), "evaluators"
    )
    own = [each for each in account.evaluators.values() if not each.builtin]
    if chosen := st.selectbox("Change an evaluator", own, None, lambda each: each.name):
        _change(ctx, evaluators.find(ctx, chosen.id, account.region), account.region)


def _write(on: PublishedCriterion) -> Draft:
    level, draft = level_of(on.criterion), Draft.of(on.criterion)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", draft.name)
        if st.radio("Scored by", ["A model", "A Lambda function"], horizontal=True) != "A model":
            # An empty ARN would make it a model's evaluator.
            return draft.changed(name=name, lambda_arn=st.text_input("Lambda ARN").strip() or "?")
        model = st.text_input("Model", placeholder="A Bedrock model id")
    truth = level != "TOOL_CALL" and st.checkbox("Show the judge each item’s references")
    text = st.text_area("Instructions", Draft.of(on.criterion, ground_truth=truth).instructions, height=300)
    st.caption(
        widgets.plain(f"Level {level}. Placeholders: " + ", ".join(f"{{{x}}}" for x in PLACEHOLDERS[level]))
    )
    return draft.changed(name=name, model=model, instructions=text)


def _change(ctx: Context, old: Evaluator, region: str) -> None:
    if not old.instructions:
        st.caption("It has no instructions to change.")
        return
    model = st.text_input("Its model", old.model)
    text = st.text_area("Its instructions", old.instructions, height=300)
    show_findings(check(text, old.level))
    if old.locked:
        st.caption("An online configuration has locked it, so your change goes into a clone.")
    if st.button("Save as a clone" if old.locked else "Save the change"):
        with widgets.attempt():
            widgets.announce(changed(*evaluators.change(ctx, old.id, region, instructions=text, model=model)))
            _remember(ctx, region)
            st.rerun()
