"""The evaluation, more ratings where it is undecided, and its report."""

from dataclasses import replace

import streamlit as st

from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.permissions import Permission
from reviewkit.domain.signoff import MAX_LOOKS, Evaluation
from reviewkit.reports import gate
from reviewkit.reports.evidence import RATINGS_FILE, REPORT_FILE
from reviewkit.services.context import Context
from reviewkit.services.samples import Sample
from reviewkit.services.signoff import claims, evaluations, limits, report, sealed
from reviewkit.services.signoff.claims import Claim
from reviewkit.services.signoff.evaluations import Standing
from reviewkit.ui.navigation import link
from reviewkit.ui.widgets import announce, download, plain, table


def may_decide(ctx: Context) -> bool:
    return ctx.may(Permission.EDIT) or ctx.may(Permission.APPROVE)


def show_evaluation(ctx: Context, claim: Claim, standing: Standing, history: list[Evaluation]) -> None:
    if standing.current:
        _result(ctx, claim, standing, standing.current)
    else:
        if old := standing.evaluation:
            said = (
                f"Look {old.look} found it {gate.DECISIONS[old.result.decision].lower()}, but is out of date."
            )
            st.text(" ".join([said, *standing.changes]))
        _offer(ctx, claim, standing)
    if history:
        with st.expander(f"Every evaluation on this dataset ({len(history)})"):
            table(gate.looks_table(reversed(history)), "evaluations")


def show_report(ctx: Context, evaluation: Evaluation, sample: Sample) -> None:
    st.text(
        f"One file with the rubric, figures and approval of {evaluation.judge} (look {evaluation.look}). "
        "With the ratings beside it, an auditor can recompute the decision."
    )
    with st.container(horizontal=True):
        download("Download the report", lambda: report.html(ctx, evaluation.id), REPORT_FILE)
        if not sample.sealed:
            download("Download the ratings", lambda: report.ratings_file(ctx, evaluation.id), RATINGS_FILE)
    if sample.sealed and may_decide(ctx) and st.toggle("Export the ratings too", key=f"export-{sample.id}"):
        st.warning(gate.UNSEALING, icon=":material/lock_open:")
        if st.button("Unseal the sample"):
            sealed.unseal(ctx, sample)
            announce(f"“{sample.name}” is unsealed. Download its ratings under Evidence report.")
            st.rerun()


def _offer(ctx: Context, claim: Claim, standing: Standing) -> None:
    st.caption(
        "Each evaluation of any judge is a look at the sealed sample, and this one has had "
        f"{standing.looks} of its "
        f"{MAX_LOOKS}. Every look is a chance of a lucky pass, so each is stricter than the one before."
    )
    for obstacle in standing.obstacles:
        st.markdown(f":material/hourglass_empty: {plain(obstacle)}")
    if standing.obstacles or not may_decide(ctx):
        return
    others = [
        replace(claim, measure=each)
        for each in limits.limited(ctx, claim.sample.dataset_id)
        if each.id != claim.measure.id and each.criterion.mode == claim.sample.mode
    ]
    ready = [
        each for each in others if not (now := evaluations.standing(ctx, each)).obstacles and not now.current
    ]
    names = ", ".join(each.measure.name for each in ready)
    together = ready and st.checkbox(plain(f"Also decide on {names}, in the same look"), True)
    if st.button(f"Evaluate (look {standing.looks + 1})", type="primary"):
        with st.spinner("Comparing the judge with the experts…"):
            evaluations.evaluate(ctx, [claim, *(ready if together else ())])
        st.rerun()


def _result(ctx: Context, claim: Claim, standing: Standing, evaluation: Evaluation) -> None:
    result = evaluation.result
    st.markdown(f"**{plain(gate.gate_finding(evaluation.judge, result))}**")
    if result.decision != "trusted":
        st.markdown("\n".join(f"- {plain(reason)}" for reason in result.reasons))
    st.caption(
        f"Look {evaluation.look} of {standing.looks} so far. "
        "The range in brackets is where the true figure very probably "
        "lies, and a check passes only if all of it meets the limit."
    )
    table(gate.parts_table(evaluation), "checks", wrap=True)
    if result.decision == "not_trusted":
        link("improve", "Improve the judge")
    elif result.more_ratings and claim.sample.sealed and not standing.progress.waiting and may_decide(ctx):
        _rate_more(ctx, claim, result.more_ratings)
    with st.expander("Supporting evidence"):
        st.caption("Such as how well the experts agree with each other. It plays no part in the decision.")
        table(gate.supporting_table(evaluation), "supporting-evidence", wrap=True)


def _rate_more(ctx: Context, claim: Claim, wanted: int) -> None:
    room = sealed.room(ctx, claim.sample)
    if room < wanted:
        st.markdown(
            f"Only {room:,} items are left to draw from. For more, import answers and draw a fresh sample."
        )
    if room < MIN_GROUPS:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        more = st.number_input("Further items", MIN_GROUPS, room, min(wanted, room), width=180)
        pressed = st.button("Rate more", type="primary")
    st.caption(
        "They are drawn at random, for the same reviewers. "
        "Any approval that rests on this sample goes out of date."
    )
    if pressed:
        announce(claims.rate_more(ctx, claim, more).summary)
        st.rerun()
