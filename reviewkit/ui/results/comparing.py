"""Two runs or systems side by side, and what is to blame for one system's wrong answers."""

import streamlit as st

from reviewkit.domain.results import FAULTS
from reviewkit.reports import results as report
from reviewkit.reports.results_charts import bar_chart, dumbbell_chart
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.results import comparing, faults, scores
from reviewkit.services.results.comparing import Side
from reviewkit.services.results.scores import ScoredRun
from reviewkit.ui import widgets
from reviewkit.ui.pickers import next_step
from reviewkit.ui.results.scores import PAGE_SIZE, list_runs, show_explained


def compare_view(ctx: Context, dataset: Dataset) -> None:
    runs = list_runs(ctx, dataset)
    left, right = st.columns(2, border=True)
    with left:
        first = _pick_side(ctx, runs, "First run")
    with right:
        second = _pick_second(ctx, runs, first)
    if second is None:
        next_step(
            "A comparison needs a second run or a second system.",
            "judges",
            "Run a judge",
            dataset=dataset.name,
        )
    with st.spinner("Pairing the questions…"):
        found = comparing.compare(ctx, first, second)
    widgets.finding(report.comparison_finding(first.label, second.label, found.differences))
    widgets.warn(found.warnings)
    if not any(each.change.n for each in found.differences):
        return
    widgets.linked_chart(dumbbell_chart(found.differences, first.label, second.label), "criterion")
    widgets.table(report.comparison_table(found.differences), "comparison")

    matched = comparing.shared_metrics(first.run, second.run)
    metric = widgets.choose(
        "Read the differences on", {name: name for name in matched}, "criterion", width=420
    )
    changed = (
        comparing.changed(ctx, first, second, metric)[["subject_first", "subject_second"]].to_numpy().tolist()
    )
    st.markdown(f"**Questions whose scores differ, the widest gaps first** ({len(changed):,})")
    for pair in widgets.page_of(changed, f"{first.label}-{second.label}-{metric}", PAGE_SIZE):
        sides = zip(st.columns(2), pair, (first, second), (metric, matched[metric]), strict=True)
        for column, subject_id, side, name in sides:
            with column:
                show_explained(ctx, subject_id, {side.label: (side.run, name)})


def faults_view(ctx: Context, dataset: Dataset) -> None:
    runs = list_runs(ctx, dataset)
    with st.container(horizontal=True):
        side = _pick_side(ctx, runs, "Run or job")
    with st.spinner("Sorting the wrong answers…"):
        found, sources = faults.sort_faults(ctx, side.run, side.system)
    widgets.finding(report.faults_finding(side.system, found))
    widgets.warn([*found.missing, *dict.fromkeys(text for source in sources for text in source.run.cautions)])
    st.caption(widgets.plain("\n".join(f"{metric} is from {run}." for metric, run in found.sources.items())))
    if not (kinds := {FAULTS[name][0]: subjects for name, subjects in found.subjects.items() if subjects}):
        return
    widgets.linked_chart(bar_chart({name: len(ids) for name, ids in kinds.items()}, "Wrong answers"), "fault")
    widgets.table(report.faults_table(found), "faults", wrap=True)
    kind = widgets.choose("Read the answers", {name: name for name in kinds}, "fault", width=420)
    for subject_id in widgets.page_of(kinds[kind], f"{side.label}-{kind}", PAGE_SIZE):
        show_explained(ctx, subject_id, {source.metric: (source.run, source.metric) for source in sources})


def _pick_side(ctx: Context, runs: dict[str, ScoredRun], label: str) -> Side:
    run = widgets.choose(label, runs, "run")
    return Side(run, widgets.choose("System", {name: name for name in scores.systems(ctx, run)}, "system"))


def _pick_second(ctx: Context, runs: dict[str, ScoredRun], first: Side) -> Side | None:
    """By default another system of the same run, or else the same system in another."""
    others = {label: run for label, run in runs.items() if run.id != first.run.id}
    own = {first.run.label: first.run} if len(scores.systems(ctx, first.run)) > 1 else {}
    if not own and not others:
        return None
    run = widgets.choose("Second run", own | others, "against")
    names = [name for name in scores.systems(ctx, run) if Side(run, name).label != first.label]
    names.sort(key=lambda name: name != first.system)
    return Side(run, widgets.choose("System", {name: name for name in names}, "against_system"))
