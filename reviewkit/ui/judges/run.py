"""Choosing what a judge runs on, and the dataset's runs so far."""

from collections import Counter
from typing import Any

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.runs import MAX_CONCURRENCY, MAX_REPEATS, Plan
from reviewkit.services import datasets, judges, measures, rounds, rubrics, runs, samples
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.rubrics import RubricVersion
from reviewkit.ui.judges.progress import follow, start_button
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.widgets import choose, page_of


def run_view(ctx: Context) -> None:
    dataset = pick_dataset(ctx)
    if ctx.may(Permission.EDIT):
        with st.container(border=True):
            _new_run(ctx, dataset)
    st.header("Runs", anchor=False)
    if not (run_ids := runs.run_ids(ctx, dataset.id)):
        st.caption("No judge has been run here on this dataset. A run carries on when you close this tab.")
    for run_id in page_of(run_ids, "runs", size=5):
        follow(runs.get(ctx, run_id))


def published_rubrics(ctx: Context, dataset: Dataset) -> list[RubricVersion]:
    """Those on which the dataset is rated come first. With none, this offers the starter rubric."""
    used = {measure.version.id for measure in measures.list_measures(ctx, dataset.id)}
    versions = [version for version in rubrics.list_versions(ctx) if version.published_at]
    if not versions:
        st.markdown("A judge rates on a published rubric, and there is none yet.")
        if ctx.may(Permission.EDIT) and st.button("Use the starter rubric"):
            rubrics.starter(ctx)
            st.rerun()
        link("rubrics", "Write a rubric")
    return sorted(versions, key=lambda version: version.id not in used)


def _new_run(ctx: Context, dataset: Dataset) -> None:
    if not (versions := published_rubrics(ctx, dataset)):
        return
    systems = datasets.systems(ctx, dataset.id)
    with st.container(horizontal=True):
        runnable = {version.label: version for version in judges.list_versions(ctx) if version.spec}
        judge = choose("Judge", runnable, "judge")
        rubric = choose("Rubric", {version.label: version for version in versions}, "rubric")
        if not (scopes := _scopes(ctx, dataset, rubric)):
            st.info("This dataset has nothing of the kind that the rubric rates.")
            return
        scope = choose("Run on", scopes, "on")
    if judge.kind == "baseline":
        st.caption(
            "The baseline only counts the words that an answer shares with its reference or passages. "
            "An LLM judge ought to beat it: make one under Write."
        )
    with st.expander("Options"), st.container(horizontal=True):
        names = [each.criterion.name for each in rubric.criteria_for(scope["mode"])]
        options: dict[str, Any] = {"criteria": st.multiselect("Criteria", names, placeholder="All")}
        if len(systems) > 1 and "sample_id" not in scope:
            options["systems"] = st.multiselect("Systems", systems, placeholder="All")
        if "sample_id" in scope:
            options["only_new"] = st.checkbox("Only items that it has not scored")
        options["repeats"] = st.number_input(
            "Repeats",
            1,
            MAX_REPEATS,
            help="The first gives the rating. Three or more show how much it wavers.",
        )
        options["concurrency"] = st.number_input("Calls at once", 1, MAX_CONCURRENCY, 8)
        options["token_budget"] = st.number_input(
            "Token budget", 1, value=None, step=10_000, placeholder="None"
        )
    plan = Plan(dataset_id=dataset.id, judge_version_id=judge.id, rubric_version_id=rubric.id)
    start_button(ctx, plan.changed(**scope, **options), "Start the run", "judges")


def _scopes(ctx: Context, dataset: Dataset, rubric: RubricVersion) -> dict[str, dict[str, Any]]:
    """The samples that experts rate come first, since agreement needs no more than those."""
    rated: Counter[int] = Counter()
    for each in rounds.list_rounds(ctx, dataset.id):
        rated[each.sample_id] += each.done
    drawn = samples.list_samples(ctx, dataset.id)
    scopes: dict[str, dict[str, Any]] = {
        f"{sample.name} ({sample.size:,})": {"sample_id": sample.id, "mode": sample.mode}
        for sample in sorted(drawn, key=lambda each: (each.sealed, each.mode == "pair", -rated[each.id]))
        if sample.size and rubric.criteria_for(sample.mode) and (sample.id in rated or sample.sealed)
    }
    for mode in datasets.modes(ctx, dataset.id):
        if rubric.criteria_for(mode):
            scopes["Every " + mode.replace("single", "answer").replace("_", " ")] = {"mode": mode}
    return scopes
