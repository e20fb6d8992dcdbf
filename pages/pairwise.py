import streamlit as st

from reviewkit.reports.pairwise import judge_finding, notes, sources, systems_finding
from reviewkit.services import measures, pairwise
from reviewkit.ui import widgets
from reviewkit.ui.bias import offer_bias
from reviewkit.ui.navigation import link
from reviewkit.ui.pairwise import start, views
from reviewkit.ui.pickers import pick_dataset, pick_selection
from reviewkit.ui.session import context

ctx = context()
widgets.heading("Pairwise", "Which system is better, and whether the judge’s preference is real.")
pickers = st.container(horizontal=True)
with pickers:
    dataset = pick_dataset(ctx)
if not measures.list_measures(ctx, dataset.id, "pair"):
    start.first_pairs(ctx, dataset)
with pickers:
    selection = pick_selection(ctx, dataset, "pair")
    with st.spinner("Comparing the verdicts…"):
        found = pairwise.compare(ctx, selection)
    judge = widgets.choose("Judge", {name: name for name in found.judges}, "judge") if found.judges else None
report = found.report
result = report.judges[judge] if judge else None
preferences = sources(report, *filter(None, [judge]))

if not report.pairs:
    with st.container(border=True):
        st.text("No pair here has a verdict yet. Results appear as the experts or a judge get on.")
        link("rate", "Rate pairs")
        start.to_experts(dataset)
        start.to_judge(dataset)
    st.stop()

paragraphs = [" ".join(systems_finding(who, each) for who, each in preferences.items())]
paragraphs += [judge_finding(judge, result)] if judge and result else []
widgets.finding("\n\n".join(filter(None, paragraphs)) or "No pair has a usable verdict yet.")
for note in notes(report):
    st.caption(widgets.plain(note))
if len(selection.sample_ids) > 1:
    st.caption("Pooled samples are unweighted: these figures describe the rated pairs, not the dataset.")
if not report.humans.items:
    start.to_experts(dataset)
if result:
    with st.container(horizontal=True):
        widgets.figure(
            "Same in both orders", result.consistency, ".0%", "The same winner, or a tie, after a swap."
        )
        widgets.figure(
            "First answer wins", result.first_slot_rate, ".0%", "Of verdicts with a winner. 50% is fair."
        )
        if result.accuracy.n:
            widgets.figure(
                "Same as the experts", result.accuracy, ".0%", "A win counts only if both orders agree."
            )
            widgets.figure(
                "Kappa", result.kappa, explanation="Agreement beyond chance: 0 is guessing, 1 is perfect."
            )
else:
    start.to_judge(dataset)

key, cell = f"{dataset.id}-{selection.measure.id}-{judge}", None
columns = widgets.panes(2 if result and result.position_checked else 1)
with columns[0]:
    st.header("Who wins", anchor=False)
    views.show_systems(preferences)
if judge and len(columns) > 1:
    with columns[1]:
        st.header("One order against the other", anchor=False)
        cell = views.pick_cell(found, judge, key)

if statistics := widgets.unfolded("All statistics", "statistics"):
    with statistics:
        views.show_tables(found, preferences, judge)
if judge:
    offer_bias(ctx, selection, judge)

st.header("The pairs", anchor=False)
chosen = views.pick_pairs(found.pairs.winners(judge), cell)
views.show_pairs(ctx, selection, chosen, judge, f"{key}-{cell}-{len(chosen)}")
