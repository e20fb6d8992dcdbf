"""What is scored: a dataset's systems with their labels and filters, or TREC files."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from reviewkit.domain.permissions import Permission
from reviewkit.domain.retrieval import MAX_K, TREC_K, Scored
from reviewkit.formats.batch import File
from reviewkit.formats.trec import filter_from, read_qrels, read_run
from reviewkit.reports.retrieval import breaches_table, filter_finding
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.retrieval import labels, rankings
from reviewkit.stats.retrieval import ranking_of_run, score
from reviewkit.ui import widgets
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step
from reviewkit.ui.retrieval.scores import About, number

QRELS = "One label to a line: `question 0 document grade`."
RUN = "One result to a line: `question Q0 document rank score name`."
FILTER_HELP = (
    'Bedrock’s form, or `{"tenant": "acme"}` for plain equality. It adds to each question’s own filter.'
)
_K = "Results the model gets (k)"


def pick_systems(
    ctx: Context, dataset: Dataset, systems: Sequence[str], row: DeltaGenerator
) -> tuple[Scored, Scored | None, About]:
    known = labels.names(ctx, dataset.id)
    if not known:
        next_step(labels.NO_LABELS, "retrieval", "Add labels", dataset=dataset.name, view="Labels")
    with row:
        system = widgets.choose("Retriever", {name: name for name in systems}, "retriever")
        others = {name: name for name in systems if name != system}
        baseline = widgets.choose("Baseline", {"None": "", **others}, "baseline") if others else ""
        name = widgets.choose("Labels", {name: name for name in known}, "labels")
    with st.spinner("Matching the results to the labels…"):
        chosen = labels.load(ctx, dataset.id, name)
        found = [rankings.ranking(ctx, dataset.id, each, chosen) for each in (system, baseline) if each]
        check = rankings.check_filters(ctx, dataset.id, system)
    with row:
        k = number(_K, "k", min(each.depth for each in found), (1, MAX_K), width=180)
    notes = [*[filter_finding(check) + " See Filters."] * bool(check.breaches), *chosen.notes]
    about = About(notes, partial(rankings.question, ctx, dataset.id))
    return score(found[0], k), score(found[1], k) if baseline else None, about


def pick_files() -> tuple[Scored, Scored | None, About] | None:
    names = {"Labels (qrels)": QRELS, "Run": RUN, "Baseline run, if any": RUN}
    qrels, *runs = (
        column.file_uploader(name, help=text)
        for column, (name, text) in zip(st.columns(3), names.items(), strict=True)
    )
    with st.container(horizontal=True):
        k = number(_K, "k", TREC_K, (1, MAX_K), width=200)
        relevant_from = number("Relevant from grade", "grade", 1, (1, 100), width=200)
    if not (qrels and runs[0]):
        st.caption("Add labels and a run to score it. These files are not stored.")
        return None
    key = k, relevant_from, *(each and each.file_id for each in (qrels, *runs))
    if st.session_state.get("trec", [None])[0] != key:
        with st.spinner("Reading the files…"):
            table = read_qrels(File(qrels.name, qrels.getvalue()))
            files = [File(each.name, each.getvalue()) for each in runs if each]
            found = [score(ranking_of_run(f.name, read_run(f, k), table, relevant_from), k) for f in files]
        st.session_state["trec"] = key, found[0], found[1] if runs[1] else None
    _, scored, baseline = st.session_state["trec"]
    return scored, baseline, About()


def show_filters(ctx: Context, dataset: Dataset, system: str) -> None:
    also = st.text_input("Also require", placeholder='{"tenant": "acme"}', help=FILTER_HELP)
    with st.spinner("Checking every result…"):
        check = rankings.check_filters(ctx, dataset.id, system, filter_from(also))
    widgets.finding(filter_finding(check))
    if check.breaches:
        widgets.table(breaches_table(check), "filter-breaches")
    elif not check.checked:
        st.caption("Type a filter above, or import each request's own in a column called `filter`.")


def show_labels(ctx: Context, dataset: Dataset) -> None:
    known, may_edit = labels.names(ctx, dataset.id), ctx.may(Permission.EDIT)
    widgets.finding(f"This dataset has these labels: {'; '.join(known)}." if known else labels.NO_LABELS)
    with st.container(border=True):
        st.header("Rated passages", anchor=False)
        st.markdown(
            "Experts rate each passage without its rank. A judge that agrees with them can do the rest."
        )
        if may_edit:
            link(
                "rounds",
                "Have experts rate passages",
                dataset=dataset.name,
                view="New round",
                kind="Passages",
            )
            link("judges", "Run a judge on passages", dataset=dataset.name, view="Run", on="Every passage")
        link("agreement", "See how the judge agrees", dataset=dataset.name, criterion="Passage relevance")
    with st.container(border=True):
        st.header("A TREC file", anchor=False)
        st.markdown(f"{QRELS} A question goes by its item id, and a document by its source.")
        if may_edit:
            _edit_files(ctx, dataset)
    with st.container(border=True):
        st.header("Reference sources", anchor=False)
        st.markdown(
            "Import the questions with a `reference_sources` column, such as `claims.pdf; faq.md`. "
            "These name documents, so they outlast a change of chunking."
        )
        link("datasets", "Import", dataset=dataset.name, view="Import")


def _edit_files(ctx: Context, dataset: Dataset) -> None:
    upload = st.file_uploader("Labels (qrels)", label_visibility="collapsed")
    if upload and st.button("Add the labels", type="primary"):
        with widgets.attempt():
            added = labels.save_file(
                ctx, dataset.id, upload.name, read_qrels(File(upload.name, upload.getvalue()))
            )
            widgets.announce(" ".join([f"Questions labelled: {len(added.by_question):,}.", *added.notes]))
            st.rerun()
    for name in labels.files(ctx, dataset.id):
        with st.popover(widgets.plain(f"Remove {name}"), type="tertiary", icon=":material/delete:"):
            if st.button("Remove these labels for good", key=f"remove-{name}"):
                labels.remove_file(ctx, dataset.id, name)
                st.rerun()
