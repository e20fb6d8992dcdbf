import streamlit as st

from reviewkit.reports.agreement import KAPPA_TITLES, experts_finding, finding, statistics_table
from reviewkit.reports.charts import confusion_chart, interval_chart
from reviewkit.services import calibration, evidence
from reviewkit.ui import widgets
from reviewkit.ui.bias import offer_bias
from reviewkit.ui.cases import show_cases
from reviewkit.ui.cutoffs import set_cutoffs
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step, pick_dataset, pick_selection
from reviewkit.ui.session import context

ctx = context()
widgets.heading("Agreement", "How closely a judge follows your experts, one criterion at a time.")
pickers = st.container(horizontal=True)
with pickers:
    dataset = pick_dataset(ctx)
    selection = pick_selection(ctx, dataset, "single")
with st.spinner("Comparing the ratings…"):
    found = calibration.calibrate(ctx, selection)
humans, scale = found.agreement.humans, found.scale

if not selection.sample_ids:
    next_step(
        "No expert has rated this criterion yet.", "rounds", "Start or follow a round", dataset=dataset.name
    )
if not found.judges:
    widgets.finding(experts_finding(found.agreement))
    next_step("No judge has scored these answers yet.", "judges", "Run a judge", dataset=dataset.name)
with pickers:
    judge = widgets.choose("Judge", {name: name for name in found.judges}, "judge")
result = found.agreement.judges[judge]
kappa = KAPPA_TITLES[result.headline]

widgets.finding(finding(judge, result, found.agreement))
if len(selection.sample_ids) > 1:
    st.caption("Pooled samples are unweighted: these figures describe the rated items, not the dataset.")
if found.earlier_wording:
    st.caption(f"{found.earlier_wording:,} of the experts’ ratings were given under earlier wording.")
with st.container(horizontal=True):
    if result.confusion is None:
        widgets.figure("Spearman", result.spearman, explanation="Whether both rank the items alike.")
    else:
        widgets.figure(
            kappa, result.headline_kappa, explanation="Agreement beyond chance: 0 is guessing, 1 is perfect."
        )
        widgets.figure("Same rating", result.exact, ".0%")
        widgets.figure(
            "Bad answers let through", result.let_through, ".0%", "The experts fail them; the judge does not."
        )
    widgets.figure("Experts’ alpha", humans.alpha, explanation="How well the experts agree with each other.")
charts = st.container()
with st.expander("All statistics"):
    widgets.table(statistics_table(result, found.agreement), "statistics", wrap=True)

offer_bias(ctx, selection, judge)
with st.container(horizontal=True):
    subject = {"dataset": dataset.name, "criterion": selection.measure.name, "judge": judge}
    link("improve", "Improve this judge", **subject)
    link("signoff", "Decide whether to trust it", **subject)

if not result.n:
    st.stop()
if result.confusion is None:
    with charts:
        set_cutoffs(ctx, selection, found, judge)
    st.stop()

with charts:
    heat, others = widgets.panes(2)
with heat:
    st.header("Where they differ", anchor=False)
    st.caption(
        "Click a cell to read its items. An item on which the experts split counts in part at each level."
    )
    key = f"{dataset.id}-{selection.measure.id}-{judge}"
    clicked = st.altair_chart(
        confusion_chart(result, scale), key=f"heat-{key}", on_select="rerun"
    ).selection.get("cell")
    cell = (clicked[0]["human"], clicked[0]["judge"]) if clicked else None
with others:
    st.header("Side by side", anchor=False)
    fields = {f"By {field}": field for field in evidence.slices(ctx, dataset.id)}
    field = widgets.choose(
        "Compare", {"Every judge": None, **fields}, "compare", label_visibility="collapsed"
    )
    if field:
        rows = found.by_slice(judge, evidence.field_values(ctx, dataset.id, field))
        widgets.linked_chart(interval_chart(rows, kappa), "slice", f"{field}: ")
    else:
        rows = {name: found.agreement.judges[name].headline_kappa for name in found.judges}
        widgets.linked_chart(interval_chart(rows, kappa), "judge")

items = found.items_in(judge, cell)
title = (
    f"Experts said {scale.label(cell[0])}, the judge said {scale.label(cell[1])}"
    if cell
    else "Disagreements, the widest first"
)
st.header(widgets.plain(f"{title} ({len(items):,})"), anchor=False)
if not cell and humans.disputed > humans.adjudicated:
    st.caption("An item is not listed if the experts split on it and the judge sided with one of them.")
show_cases(ctx, selection, items, [judge], key=f"{key}-{cell}")
