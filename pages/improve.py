import streamlit as st

from reviewkit.domain.rubric import Mode
from reviewkit.services import measures
from reviewkit.services.improve import disagreements
from reviewkit.ui.improve.learning import prompt_view, themes_view
from reviewkit.ui.improve.versions import compare_view, remap_view
from reviewkit.ui.pickers import next_step, pick_dataset, pick_selection
from reviewkit.ui.session import context
from reviewkit.ui.widgets import choose, heading, switch

VIEWS = {
    "Themes": themes_view,
    "Revise the prompt": prompt_view,
    "Compare": compare_view,
    "Remap": remap_view,
}
KINDS: dict[str, Mode] = {"Single answers": "single", "Pairs": "pair"}

ctx = context()
heading(
    "Improve", "Learn from a judge’s disagreements with your experts. Sealed samples are never used here."
)
view = switch(list(VIEWS))
pickers = st.container(horizontal=True)
with pickers:
    dataset = pick_dataset(ctx)
    kinds = {name: mode for name, mode in KINDS.items() if measures.list_measures(ctx, dataset.id, mode)}
    mode = (
        choose("Kind", kinds, "rated")
        if len(kinds) > 1
        else next(iter(kinds.values()), KINDS["Single answers"])
    )
    selection = pick_selection(ctx, dataset, mode)
if not selection.sample_ids:
    next_step(
        "No expert has rated this criterion in an open sample.",
        "rounds",
        "Start or follow a round",
        dataset=dataset.name,
    )
if not (judges := disagreements.scored_judges(ctx, selection)):
    next_step(
        "No judge has scored the items that the experts rated.", "judges", "Run a judge", dataset=dataset.name
    )
with pickers:
    judge = choose("Judge", judges, "judge")
VIEWS[view](ctx, selection, judge)
