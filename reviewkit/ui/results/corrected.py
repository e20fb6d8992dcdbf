"""What the experts would have said of every answer, and planning the ratings for a wanted precision."""

import streamlit as st

from reviewkit.domain.figures import Figure
from reviewkit.domain.permissions import Permission
from reviewkit.domain.results import CorrectedScores
from reviewkit.reports import results as report
from reviewkit.reports.charts import interval_chart
from reviewkit.services import people, rounds, samples
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.evidence import Selection
from reviewkit.services.results import corrected
from reviewkit.ui import widgets
from reviewkit.ui.navigation import go, link
from reviewkit.ui.pickers import next_step, pick_selection


def corrected_view(ctx: Context, dataset: Dataset) -> None:
    with st.container(horizontal=True):
        selection = pick_selection(ctx, dataset, "single")
    if not selection.sample_ids:
        next_step(
            "A corrected score needs experts’ ratings of a random sample.",
            "rounds",
            "Start a round",
            dataset=dataset.name,
            view="New round",
        )
    with st.spinner("Correcting the judges’ scores…"):
        found = corrected.estimate(ctx, selection)
    scale, overall = selection.measure.criterion.scale, found.overall
    widgets.finding(report.corrected_finding(selection.measure.name, scale, found))
    if overall.mean.value is None:
        link("rounds", "Have experts rate a random sample", dataset=dataset.name, view="New round")
        link("judges", "Run a judge on every answer", dataset=dataset.name, on="Every answer")
        return
    with st.container(horizontal=True):
        widgets.figure("Corrected mean", overall.mean, report.MEAN, "The judge’s bias cancels out of it.")
        widgets.figure("Corrected pass rate", overall.pass_rate, report.SHARE)
        widgets.figure(
            "Ratings saved",
            Figure(overall.ratings_saved),
            ",.0f",
            "Further items that the experts would have had to rate for this precision without a judge.",
        )
    if len(found.systems) > 1:
        _systems(ctx, selection, found)
    if overall.mean.low is not None:
        _planner(ctx, dataset, selection, found)


def _systems(ctx: Context, selection: Selection, found: CorrectedScores) -> None:
    st.header("By system", anchor=False)
    widgets.linked_chart(
        interval_chart({name: own.mean for name, own in found.systems.items()}, "Corrected mean"), "system"
    )
    widgets.table(report.corrected_table(found.systems), "corrected")
    with st.container(horizontal=True):
        first = widgets.choose("Compare", {name: name for name in found.systems}, "system")
        second = widgets.choose(
            "With", {name: name for name in found.systems if name != first}, "against_system"
        )
    gap = corrected.difference(ctx, selection, first, second)
    widgets.finding(report.gap_finding(first, second, gap, selection.measure.criterion.scale))


def _planner(ctx: Context, dataset: Dataset, selection: Selection, found: CorrectedScores) -> None:
    st.header("Plan for more precision", anchor=False)
    values, of_passes = selection.measure.criterion.scale.values, found.overall.pass_rate.low is not None
    if of_passes:
        margin = (
            st.number_input("Pass rate to within ± percentage points", 0.5, 50.0, 5.0, 0.5, "%g", width=300)
            / 100
        )
    else:
        span = values[-1] - values[0]
        margin = st.number_input(
            "Mean to within ±", span / 1000, span, span / 40, span / 200, "%g", width=300
        )
    total, rated = corrected.needed(found, margin, pass_rate=of_passes), found.overall.mean.n or 0
    st.text(report.plan_finding(total, rated))
    if total <= rated or selection.where or not ctx.may(Permission.EDIT):
        return
    [sample] = (each for each in samples.list_samples(ctx, dataset.id) if each.id in selection.sample_ids)
    if sample.method == "random":
        st.caption(widgets.plain(f"The round adds to “{sample.name}”, so the ratings so far still count."))
    else:
        st.caption(f"Only a simple random sample can grow, so the round is on a new one of {total:,} items.")
    known = {person.name: person.id for person in people.reviewers(ctx)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.multiselect(
            "Reviewers", list(known), [name for name in known if known[name] == ctx.person_id]
        )
        per_item = st.number_input("Ratings per item", 1, max(1, len(chosen)), width=160)
        pressed = st.button("Start the round", type="primary")
    if pressed:
        with widgets.attempt():
            plan = rounds.Plan(selection.measure.version.id, [known[name] for name in chosen], per_item)
            started = corrected.rate_more(ctx, selection, total, plan)
            widgets.announce(f"Started “{started.name}”, with {started.assigned:,} items to rate.")
            go("rounds", dataset=dataset.name, view="Progress")
