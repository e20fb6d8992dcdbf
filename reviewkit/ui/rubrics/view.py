"""A rubric as its reviewers will read it."""

from html import escape

import streamlit as st

from reviewkit.domain.rubric import MODES, Criterion, Rubric
from reviewkit.ui.card import levels


def show_rubric(rubric: Rubric) -> None:
    if rubric.instructions:
        st.text(rubric.instructions)
    if rubric.criteria:
        st.html("".join(f'<div class="framed">{criterion_html(each)}</div>' for each in rubric.criteria))


def criterion_html(criterion: Criterion) -> str:
    rows = "".join(
        f"<tr><td><kbd>{level['key']}</kbd></td><th>{escape(level['label'])}</th>"
        f"<td>{escape(level['description'])}</td><td>{_verdict(criterion, level['value'])}</td></tr>"
        for level in levels(criterion)
    )
    about = f"For {MODES[criterion.mode]} · shows the question, {', '.join(criterion.evidence)}"
    return (
        f'<div class="criterion"><h2>{escape(criterion.name)}</h2><p>{escape(criterion.guidance)}</p>'
        f"<table>{rows}</table><small>{about}</small></div>"
    )


def _verdict(criterion: Criterion, value: float | None) -> str:
    passes = None if value is None else criterion.scale.passes(value)
    return {True: "✓ passes", False: "✗ fails", None: ""}[passes]
