"""A rubric as its reviewers will read it."""

from html import escape

import streamlit as st

from reviewkit.domain.rubric import MODES, Criterion, Rubric
from reviewkit.ui.card import levels


def show_rubric(rubric: Rubric) -> None:
    if rubric.instructions:
        st.text(rubric.instructions)
    for criterion in rubric.criteria:
        with st.container(border=True):
            show_criterion(criterion)


def show_criterion(criterion: Criterion) -> None:
    rows = "".join(
        f"<tr><td><kbd>{level['key']}</kbd></td><th>{escape(level['label'])}</th>"
        f"<td>{escape(level['description'])}</td><td>{_verdict(criterion, level['value'])}</td></tr>"
        for level in levels(criterion)
    )
    st.html(
        f'<div class="criterion"><h2>{escape(criterion.name)}</h2><p>{escape(criterion.guidance)}</p>'
        f"<table>{rows}</table></div>"
    )
    st.caption(f"For {MODES[criterion.mode]} · shows the question, {', '.join(criterion.evidence)}")


def _verdict(criterion: Criterion, value: float | None) -> str:
    passes = None if value is None else criterion.scale.passes(value)
    return {True: "✓ passes", False: "✗ fails", None: ""}[passes]
