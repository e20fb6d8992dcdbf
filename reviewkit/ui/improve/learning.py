"""Reading a judge's disagreements by theme, and teaching it with examples or a revised prompt."""

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.reports import improve as report
from reviewkit.reports.results_charts import bar_chart
from reviewkit.services.context import Context
from reviewkit.services.evidence import Selection
from reviewkit.services.improve import disagreements, revising
from reviewkit.services.judges import JudgeVersion
from reviewkit.ui import widgets
from reviewkit.ui.cases import page_of_cases, show_case
from reviewkit.ui.improve.versions import show_new_version
from reviewkit.ui.pickers import next_step


def themes_view(ctx: Context, selection: Selection, judge: JudgeVersion) -> None:
    with st.spinner("Reading the notes…"):
        themes = disagreements.find_themes(ctx, selection, judge)
    widgets.finding(
        report.themes_finding(judge.label, themes, len(disagreements.side_by_side(ctx, selection, judge)))
    )
    if not themes:
        return
    widgets.linked_chart(
        bar_chart({theme.name: len(theme.subjects) for theme in themes}, "Disagreements"), "theme"
    )
    with st.expander("A typical note of each theme"):
        widgets.table(report.themes_table(themes), "themes", wrap=True)
    theme = widgets.choose("Read the items of", {theme.name: theme for theme in themes}, "theme")

    teachable = disagreements.has_prompt(judge) and ctx.may(Permission.EDIT)
    key = f"{selection.dataset_id}-{selection.measure.id}-{selection.sample_ids}-{judge.id}"
    chosen: set[int] = st.session_state.setdefault(f"examples-{key}", set())
    if teachable:
        _save_examples(ctx, selection, judge, chosen)
    for case in page_of_cases(ctx, selection, theme.subjects, f"{key}-{theme.name}"):
        subject_id = case.subject.id
        with st.container(gap="xsmall"):
            if teachable:
                st.checkbox(
                    "Use the item below as a worked example",
                    subject_id in chosen,
                    key=f"example-{key}-{subject_id}",
                    on_change=chosen.symmetric_difference_update,
                    args=([subject_id],),
                )
            show_case(case, selection.measure.criterion.scale, [judge.label])


def prompt_view(ctx: Context, selection: Selection, judge: JudgeVersion) -> None:
    if not disagreements.has_prompt(judge):
        next_step(
            f"{judge.label} has no prompt in reviewkit to revise or to add examples to.",
            "judges",
            "Write a judge",
            view="Write",
        )
    request = revising.prepare(ctx, selection, judge)
    st.text(
        f"The judge’s own model reads {request.shown:,} of its disagreements and rewrites the prompt. "
        f"The new version is then compared on {request.held_out:,} rated items from other questions."
    )
    with st.expander("What the model is sent"):
        st.code(request.text, language=None, wrap_lines=True)
    if not ctx.may(Permission.EDIT):
        return
    key = f"revision-{selection.dataset_id}-{selection.measure.id}-{judge.id}"
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(
            "Ask for a revised prompt", type="secondary" if key in st.session_state else "primary"
        )
        st.text(f"At most {request.estimate}")
    if pressed:
        with widgets.attempt(), st.spinner("Waiting for the model…"):
            st.session_state[key] = revising.propose(ctx, request)
            st.rerun()
    if revision := st.session_state.get(key):
        widgets.finding(report.revision_finding(revision))
        st.code(revision.diff, language="diff", wrap_lines=True)
        if st.button("Save as the next version", type="primary"):
            with widgets.attempt():
                label = revising.save(ctx, revision).label
                del st.session_state[key]
                show_new_version(label)


def _save_examples(ctx: Context, selection: Selection, judge: JudgeVersion, chosen: set[int]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(
            f"Save the next version with the ticked examples ({len(chosen)})",
            type="primary",
            disabled=not chosen,
        )
        st.caption(
            "The judge is shown each with the experts’ rating and note. Its question then leaves the scoring."
        )
    if pressed:
        with widgets.attempt():
            label = disagreements.add_examples(ctx, selection, judge, list(chosen)).label
            chosen.clear()
            show_new_version(label)
