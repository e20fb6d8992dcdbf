"""One run's scores, down to each item's explanation, and the trend over runs."""

from collections.abc import Mapping

import streamlit as st

from reviewkit.domain.results import NO_SCORE, MetricResult
from reviewkit.formats.export import table_file
from reviewkit.reports import results as report
from reviewkit.reports.charts import interval_chart
from reviewkit.reports.results_charts import bar_chart, trend_chart
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.results import scores
from reviewkit.services.results.scores import ScoredRun
from reviewkit.ui import widgets
from reviewkit.ui.cases import show_item, side_by_side
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step

PAGE_SIZE = 5
_EVERY = "Every item, the worst first"


def list_runs(ctx: Context, dataset: Dataset, *, pairs: bool = False) -> dict[str, ScoredRun]:
    if not (runs := [run for run in scores.list_runs(ctx, dataset.id) if pairs or not run.of_pairs]):
        next_step(
            "No judge has scored this dataset’s answers yet.", "judges", "Run a judge", dataset=dataset.name
        )
    job = st.query_params.pop("job", None)  # a link from a Bedrock job knows its name, not its runs
    if own := [run.label for run in runs if run.source == job]:
        st.query_params["run"] = own[0]
    return {run.label: run for run in runs}


def scores_view(ctx: Context, dataset: Dataset) -> None:
    run, metric = _pick(ctx, dataset)
    with st.spinner("Adding up the scores…"):
        results = scores.summarise(ctx, run)
    result = results[metric]
    widgets.finding(report.finding(run.judge, result))
    widgets.warn(run.cautions)
    if run.of_pairs:
        link(
            "pairwise",
            "Above 0 favours the system named first. See win rates",
            dataset=dataset.name,
            criterion=metric,
        )
    elif result.calibrated:
        link(
            "agreement",
            "See where it differs from the experts",
            dataset=result.calibrated.dataset,
            criterion=metric,
            judge=run.judge,
        )
    else:
        link("rounds", "Have experts rate a sample", dataset=dataset.name, view="New round")
    widgets.table(report.summary_table(results.values()), f"run-{run.id}")
    _distribution(ctx, run, result)


def trend_view(ctx: Context, dataset: Dataset) -> None:
    run, metric = _pick(ctx, dataset)
    scale = run.metrics[metric].criterion.scale
    label = (
        None
        if scale.ordered
        else widgets.choose("Label", {x.label: x.label for x in scale.levels}, "label", width=300)
    )
    with st.spinner("Adding up each run…"):
        points = scores.trend(ctx, run, metric, label)
    style = report.SHARE if label else report.MEAN
    widgets.finding(report.trend_finding(run.judge, points, style))
    st.caption(
        "A line joins the runs of one judge version, since other judges’ scores need not compare. "
        "Click a run to open it."
    )
    title = f"Share of {label}" if label else report.titled(metric, scale)
    for row in st.altair_chart(
        trend_chart(points, title, style), key="trend", on_select="rerun"
    ).selection.get("row", ()):
        st.query_params.update(run=scores.find(ctx, dataset.id, int(row["name"])).label, view="Scores")
        st.rerun()
    widgets.table(report.trend_table(points, style), "trend")


def show_explained(ctx: Context, subject_id: int, sources: Mapping[str, tuple[ScoredRun, str]]) -> None:
    """Under each title, what that run said on that metric; then the item."""
    said = {}
    for title, (run, metric) in sources.items():
        if rating := scores.explanations(ctx, run, metric, [subject_id]).get(subject_id):
            scale = run.metrics[metric].criterion.scale
            score = NO_SCORE[rating.outcome] if rating.value is None else scale.label(rating.value)
            why = rating.reason and f" ({rating.reason.replace('_', ' ')})"
            said[f"{title}: {score}{why}"] = f"“{rating.note}”" if rating.note else "It gave no explanation."
        else:
            said[title] = "No score."
    item = scores.subjects(ctx, [subject_id])[subject_id].item
    show_item(item, side_by_side({title: [text] for title, text in said.items()}))


def _pick(ctx: Context, dataset: Dataset) -> tuple[ScoredRun, str]:
    runs = list_runs(ctx, dataset, pairs=True)
    left, right = st.columns([2, 1])
    with left:
        run = widgets.choose("Run or job", runs, "run")
    with right:
        return run, widgets.choose("Criterion", {name: name for name in run.metrics}, "criterion")


def _distribution(ctx: Context, run: ScoredRun, result: MetricResult) -> None:
    st.header(widgets.plain(report.titled(result.name, result.scale)), anchor=False)
    st.caption("Click a bar to read its items.")
    with st.container(horizontal=True):
        system = widgets.choose("System", {name: name for name in result.systems}, "system")
        summary = result.systems[system]
        bar = widgets.choose("Items", {_EVERY: None, **{name: name for name in summary.histogram}}, "score")
    columns = st.columns(1 + result.scale.ordered, gap="large")
    if result.scale.ordered:
        with columns[0]:
            widgets.linked_chart(
                interval_chart({name: own.mean for name, own in result.systems.items()}, "Mean"), "system"
            )
    with columns[-1]:
        widgets.linked_chart(bar_chart(summary.histogram, f"Items of {system}"), "score")
    items = scores.items(ctx, run, result.name, system, bar)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{widgets.plain(bar or _EVERY)}** ({len(items):,})", width="content")
        widgets.download(
            "Download with explanations",
            lambda: table_file(scores.explained(ctx, run, result.name, items), "csv"),
            "items.csv",
            type="tertiary",
        )
    for subject_id in widgets.page_of(
        items.index.tolist(), f"{run.id}-{result.name}-{system}-{bar}", PAGE_SIZE
    ):
        show_explained(ctx, subject_id, {run.judge: (run, result.name)})
