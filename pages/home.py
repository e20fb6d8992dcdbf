import streamlit as st

from reviewkit import demo
from reviewkit.domain.permissions import Permission
from reviewkit.formats.cells import count
from reviewkit.services import datasets, overview, reviews
from reviewkit.ui.navigation import go, link
from reviewkit.ui.pickers import FOR_A_LEAD, pick_dataset
from reviewkit.ui.session import context
from reviewkit.ui.widgets import announce, heading, plain

ctx = context()
heading(
    "Can this judge stand in for your experts?",
    "Experts rate a sample, a judge scores the same answers, and reviewkit tells you how far the two agree.",
)


def offer_demo() -> None:
    if st.button("Load the demo", icon=":material/science:"):
        with st.spinner("Loading the demo…"):
            demo.load(ctx)
        announce("The demo is loaded. Its policy is invented, and its reviewers and judges are simulated.")
        go("home", dataset=demo.DATASET)


if ctx.may(Permission.EDIT) and not datasets.list_datasets(ctx):
    own, ready = st.columns(2, border=True)
    with own:
        st.header("Start with your own answers", anchor=False)
        st.write("Bring a spreadsheet, a JSONL file or another tool's export, with or without ratings.")
        if st.button("Import your answers", type="primary", icon=":material/upload:"):
            go("datasets")
    with ready:
        st.header("Or look round first", anchor=False)
        st.write(
            "An insurance assistant's answers, with simulated reviewers and judges. No account is needed."
        )
        offer_demo()
    st.stop()

dataset = pick_dataset(ctx)
steps = overview.steps(ctx, dataset.id)
queue = next((q for q in reviews.queues(ctx) if q.done < q.total), None) if ctx.may(Permission.RATE) else None
signatures = [step for step in steps if step.for_owner and ctx.may(Permission.APPROVE)]
step = next((step for step in signatures + steps if not step.done), None)

with st.container(border=True):
    st.header("Next step", anchor=False)
    if queue:
        st.text(f"You have {count(queue.total - queue.done, 'item')} waiting in “{queue.name}”.")
        if st.button("Rate them", type="primary"):
            if queue.purpose == "adjudicate":
                go("adjudicate", dataset=queue.dataset, round=queue.round)
            go("rate", queue=queue.name)
    elif not step:
        st.text("A judge and the rubric are approved. Put them to work on every answer.")
        if st.button("See the results", type="primary"):
            go("results", dataset=dataset.name)
    elif step.page in ("datasets", "rounds", "judges") and not ctx.may(Permission.EDIT):
        st.text(f"{step.status} {FOR_A_LEAD}")
    else:
        st.text(step.status)
        if st.button(step.action, type="primary"):
            go(step.page, dataset=dataset.name, **step.selection)

for step, column in zip(steps, [*st.columns(3, border=True), *st.columns(3, border=True)], strict=True):
    with column:
        st.markdown(f"**{':material/check_circle:' if step.done else ':material/circle:'} {step.title}**")
        st.caption(plain(step.status))
        link(step.page, step.action, dataset=dataset.name, **step.selection)

if ctx.may(Permission.EDIT) and all(each.name != demo.DATASET for each in datasets.list_datasets(ctx)):
    offer_demo()
