"""Comparing a judge with its other versions and with other models, and remapping its levels."""

from typing import NoReturn

import streamlit as st

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.improve import Contest, changes_nothing
from reviewkit.domain.permissions import Permission
from reviewkit.domain.runs import Plan
from reviewkit.reports import improve as report
from reviewkit.reports.charts import interval_chart
from reviewkit.services import judges, runs
from reviewkit.services.context import Context
from reviewkit.services.evidence import Selection
from reviewkit.services.improve import disagreements, versions
from reviewkit.services.judges import JudgeVersion
from reviewkit.ui import widgets
from reviewkit.ui.cases import show_cases
from reviewkit.ui.judges.progress import follow, start_button
from reviewkit.ui.pickers import next_step


def show_new_version(label: str) -> NoReturn:
    widgets.announce(f"Saved {label}.")
    st.query_params.update(view="Compare", challenger=label)
    st.rerun()


def compare_view(ctx: Context, selection: Selection, judge: JudgeVersion) -> None:
    scored = disagreements.scored_judges(ctx, selection)
    others = {
        version.label: version
        for version in judges.list_versions(ctx)
        if version.id != judge.id and (version.label in scored or disagreements.has_prompt(version))
    }
    if not others:
        next_step(
            "There is no other judge or version to compare it with.", "judges", "Write a judge", view="Write"
        )
    challenger = widgets.choose("Compare it with", others, "challenger", width=360)
    plan = Plan(
        dataset_id=selection.dataset_id,
        judge_version_id=challenger.id,
        rubric_version_id=selection.measure.version.id,
        sample_id=selection.sample_ids[0],
        criteria=(selection.measure.criterion.name,),
    )
    # Asked before the scores are read, or a run that ended in between would be offered again.
    if (run := runs.latest(ctx, plan)) and run.status in ("running", "paused"):
        follow(run)
        return
    with st.spinner("Comparing the judges…"):
        contest = versions.compare(ctx, selection, judge)
    if challenger.label in contest.challengers:
        _contest(ctx, selection, contest, challenger.label)
    elif challenger.spec:
        st.text(f"{challenger.label} has yet to score the experts’ sample.")
        start_button(ctx, plan, "Run it on the sample", "improve")
    else:
        st.info("That judge’s scores lie between the levels. Remap it first, to turn them into levels.")


def remap_view(ctx: Context, selection: Selection, judge: JudgeVersion) -> None:
    st.caption(
        "A judge that ranks well but is too kind or too harsh can have its levels moved to the experts’, "
        "with no new calls."
    )
    try:
        found = versions.remapping(ctx, selection, judge)
    except ReviewkitError as obstacle:
        st.info(widgets.plain(str(obstacle)))
        return
    widgets.finding(report.remap_finding(judge.label, found))
    with st.container(horizontal=True):
        widgets.figure("Kappa before", found.before, ".2f")
        widgets.figure(
            "Kappa after", found.after, ".2f", "Each fifth of the questions is mapped by a fit to the others."
        )
        widgets.figure("Change", found.gain, ".2f")
    widgets.table(report.remap_table(found, selection.measure.criterion.scale), "remap", width="content")
    if ctx.may(Permission.EDIT) and not changes_nothing(found) and st.button("Save as a new version"):
        with widgets.attempt():
            show_new_version(versions.apply_remapping(ctx, selection, judge))


def _contest(ctx: Context, selection: Selection, contest: Contest, challenger: str) -> None:
    found, tokens = contest.challengers[challenger], contest.tokens_per_item
    widgets.finding(report.contest_finding(contest, challenger))
    with st.container(horizontal=True):
        widgets.figure("Change in kappa", found.kappa_gain, ".2f", "The same items are resampled for both.")
        widgets.figure("Change in same rating", found.exact_gain, ".0%")
        if challenger in tokens:
            before = tokens.get(contest.baseline)
            widgets.figure(
                "Tokens per item",
                Figure(tokens[challenger], reason=f"against {before:,}" if before else None),
                ",.0f",
            )
    gains = {name: each.kappa_gain for name, each in contest.challengers.items()}
    widgets.linked_chart(
        interval_chart(gains, f"Change in kappa from {contest.baseline}", limit=0), "challenger"
    )
    widgets.table(report.contest_table(contest), "judges")
    lists = {"Items it fixes": found.fixed, "Items it breaks": found.broken}
    name = widgets.choose("Read", {name: name for name in lists}, "items", width=360)
    ids = [int(each) for each in lists[name]]
    if not ids:
        st.caption("There are none.")
    show_cases(ctx, selection, ids, [contest.baseline, challenger], key=f"{challenger}-{name}")
