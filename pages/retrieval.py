import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services.retrieval import rankings
from reviewkit.ui import widgets
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.retrieval import knowledge_base, scores, sources
from reviewkit.ui.session import context

ctx = context()
widgets.heading("Retrieval", "Whether the retriever hands the model the right passages, and at what price.")
fill = ["Fill from Bedrock"] * ctx.may(Permission.EDIT)
view = widgets.switch(["Ranking", "Cut-off", "Filters", "Labels", *fill, "Speed and cost", "TREC files"])

if view == "TREC files":
    if found := sources.pick_files():
        scores.show_ranking(*found)
        if cutoff := widgets.unfolded("Cut-off", "trec-cutoff"):
            with cutoff, widgets.attempt():
                scores.show_cutoff(*found)
    st.stop()

choices = st.container(horizontal=True)
with choices:
    dataset = pick_dataset(ctx)
systems = rankings.retrievers(ctx, dataset.id)

if view == "Labels":
    sources.show_labels(ctx, dataset)
elif view == "Fill from Bedrock":
    knowledge_base.show_fill(ctx, dataset)
elif view == "Speed and cost":
    knowledge_base.show_trials(ctx, dataset)
elif not systems:
    with st.container(border=True):
        st.text(rankings.NO_PASSAGES)
        link("datasets", "Import passages", dataset=dataset.name, view="Import")
        link("retrieval", "Fill it from a knowledge base", dataset=dataset.name, view="Fill from Bedrock")
elif view == "Filters":
    with choices:
        system = widgets.choose("Retriever", {name: name for name in systems}, "retriever")
    sources.show_filters(ctx, dataset, system)
else:
    chosen = sources.pick_systems(ctx, dataset, systems, choices)
    (scores.show_ranking if view == "Ranking" else scores.show_cutoff)(*chosen)
