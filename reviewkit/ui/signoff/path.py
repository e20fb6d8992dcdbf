"""The way to a decision, in five steps."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from reviewkit.domain.signoff import Approval, Limits
from reviewkit.reports.gate import approval_finding, gate_finding, moved_limits
from reviewkit.services import measures
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.judges import JudgeVersion
from reviewkit.services.measures import Measure
from reviewkit.services.signoff import approvals, claims, evaluations, limits, sealed
from reviewkit.services.signoff.claims import Claim
from reviewkit.services.signoff.evaluations import Standing
from reviewkit.ui.pickers import next_step, pick_dataset
from reviewkit.ui.signoff import approval, decision, sample
from reviewkit.ui.signoff.limits import show_limits
from reviewkit.ui.widgets import attempt, choose, finding, plain


def judge_signoff(ctx: Context) -> None:
    with st.container(horizontal=True):
        dataset, measure, judge = _pick(ctx)
        samples = {each.name: each for each in sealed.list_sealed(ctx, dataset.id, measure)}
        chosen = (
            choose("Sealed sample", samples, "sealed")
            if len(samples) > 1
            else next(iter(samples.values()), None)
        )
    claim = Claim(measure, judge, chosen) if chosen else None
    standing = evaluations.standing(ctx, claim) if claim else None
    saved, history = limits.current(ctx, dataset.id, measure), evaluations.history(ctx, dataset.id)
    given = approvals.list_approvals(ctx, dataset.id, measure.id, judge.name)
    given.sort(key=lambda each: bool(each.out_of_date))
    finding(_where_it_stands(judge, saved, standing, given))

    with _step("1. Set the limits", saved is not None):
        show_limits(ctx, dataset.id, measure, saved)
        if saved and (moved := moved_limits(saved, measure.id, history)):
            st.warning(plain(moved), icon=":material/history:")
    progress = standing.progress if standing else None
    with _step(
        "2. Have the experts rate a sealed sample", bool(progress and progress.rated and not progress.waiting)
    ):
        sample.show_sample(ctx, dataset, measure, chosen, progress)
    if not claim or not standing:
        st.caption("Then: 3. Have the judge score it · 4. Evaluate · 5. Approve")
        return
    with _step("3. Have the judge score it", not standing.progress.unscored and not standing.progress.run_id):
        sample.show_scoring(ctx, claim, standing.progress)
    current = standing.current
    with _step("4. Evaluate", bool(current and current.result.decision != "undecided")):
        decision.show_evaluation(ctx, claim, standing, history)
    with _step("5. Approve", any(not each.out_of_date for each in given)):
        approval.show_approval(ctx, claim, current, given)
    if reported := current or (given[0].evaluation if given else standing.evaluation):
        with st.container(border=True), attempt():
            st.header("Evidence report", anchor=False)
            decision.show_report(ctx, reported, samples[reported.sample])


def _pick(ctx: Context) -> tuple[Dataset, Measure, JudgeVersion]:
    dataset = pick_dataset(ctx)
    known = {measure.name: measure for measure in measures.list_measures(ctx, dataset.id)}
    if not known:
        next_step("Nobody has rated this dataset yet.", "rounds", "Start a round", dataset=dataset.name)
    measure = choose("Criterion", known, "criterion")
    found = claims.candidates(ctx, dataset.id, measure)
    # A link to an earlier version leads to the newest, which shows what became of its approval.
    for judge in found:
        if re.sub(r" v\d+$", "", st.query_params.get("judge", "")) == judge.name:
            st.query_params["judge"] = judge.label
    return dataset, measure, choose("Judge", {judge.label: judge for judge in found}, "judge")


@contextmanager
def _step(title: str, done: bool) -> Iterator[None]:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.header(plain(title), anchor=False, width="content")
            if done:
                st.badge("Done", icon=":material/check:", color="blue")
        with attempt():
            yield


def _where_it_stands(
    judge: JudgeVersion, saved: Limits | None, standing: Standing | None, given: list[Approval]
) -> str:
    current = standing and standing.current
    if given and not (current and given[0].out_of_date and current.id != given[0].evaluation.id):
        return approval_finding(given[0])
    if current:
        return gate_finding(judge.label, current.result)
    if not saved:
        step = "An owner starts by setting the limits."
    elif not standing:
        step = "Draw a sealed sample next."
    else:
        step = standing.obstacles[0] if standing.obstacles else "Everything is ready for the evaluation."
    return f"There is no current decision on {judge.label}. {step}"
