"""Editing a rubric. Every change is saved to its draft at once, so closing the tab loses nothing."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from reviewkit.domain.errors import Conflict
from reviewkit.domain.rubric import EVIDENCE, MODES, Criterion, Rubric
from reviewkit.domain.templates import BLANKS, TEMPLATES
from reviewkit.services import rubrics
from reviewkit.services.context import Context
from reviewkit.services.rubrics import RubricVersion
from reviewkit.ui.rubrics.view import criterion_html
from reviewkit.ui.widgets import announce, attempt, plain

_EFFECTS = {
    "new": "is new.",
    "kept": "keeps its ratings.",
    "restructured": "has other levels or evidence, so it starts afresh. Its old ratings remain as history.",
}


def edit(ctx: Context, latest: RubricVersion) -> None:
    # The forms hold the text of the version that they were first drawn from, so a save is checked against
    # that one.
    seen_key = f"seen-{latest.rubric.name}"
    if f"instructions-{_stamp(st.session_state.get(seen_key, latest))}" not in st.session_state:
        st.session_state.pop(seen_key, None)
    seen: RubricVersion = st.session_state.setdefault(seen_key, latest)
    rubric, stamp = seen.rubric, _stamp(seen)

    def save(change: Callable[[], Rubric]) -> None:
        with attempt():
            try:
                st.session_state[seen_key] = rubrics.save_draft(ctx, change(), based_on=seen)
            except Conflict:
                st.button("Load their change", on_click=st.session_state.pop, args=(seen_key,))
                raise
            st.rerun()

    instructions = st.text_area(
        "Instructions for reviewers", rubric.instructions, key=f"instructions-{stamp}", height=70
    )
    if instructions.strip() != rubric.instructions:
        save(lambda: rubric.changed(instructions=instructions))
    for place, criterion in enumerate(rubric.criteria):
        with st.container(border=True):
            st.html(criterion_html(criterion))
            _criterion_form(rubric, place, f"{stamp}-{place}", save)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        offered = {
            name: each
            for name, each in (BLANKS | TEMPLATES).items()
            if each.name not in {c.name for c in rubric.criteria}
        }
        name = st.selectbox(
            "Add a criterion",
            list(offered),
            width=420,
            help="Start from nothing, or from one of Bedrock's built-in metrics.",
        )
        add = st.button("Add", icon=":material/add:")
    if add:
        save(lambda: rubric.changed(criteria=(*rubric.criteria, offered[name])))
    if not seen.published_at:
        _publish(ctx, seen, seen_key)


def _stamp(version: RubricVersion) -> str:
    return f"{version.id}-{version.edit}"


def _criterion_form(
    rubric: Rubric, place: int, key: str, save: Callable[[Callable[[], Rubric]], None]
) -> None:
    old, before, after = rubric.criteria[place], rubric.criteria[:place], rubric.criteria[place + 1 :]
    just_added = not (old.guidance or after)
    fold = st.expander(
        "Edit", just_added, key=f"edit-{rubric.name}-{place}", on_change="rerun", type="compact"
    )
    # A form is slow to draw, so it waits to be opened. It then stays, or folding would lose what was typed.
    if not (fold.open or f"name-{key}" in st.session_state):
        return
    with fold:
        with st.form(key, border=False, enter_to_submit=False):
            fields: dict[str, object] = {
                "name": st.text_input("Name", old.name, key=f"name-{key}"),
                "guidance": st.text_area("What should the rater decide, and how?", old.guidance, height=80),
            }
            if old.mode != "pair":
                modes = [mode for mode in MODES if mode != "pair"]
                fields["mode"] = st.selectbox(
                    "It rates", modes, modes.index(old.mode), MODES.__getitem__, width=300
                )
                fields["scale"] = _scale_fields(old, key)
            with st.container(horizontal=True):
                fields["evidence"] = st.multiselect("Shown besides the question", EVIDENCE, old.evidence)
                fields["needs"] = st.multiselect(
                    "A judge skips items without", EVIDENCE, old.needs, placeholder="Nothing"
                )
            fields["allow_not_applicable"] = st.checkbox(
                "Raters may answer “not applicable”", old.allow_not_applicable
            )
            with st.container(horizontal=True):
                saved = st.form_submit_button("Save", type="primary")
                raised = st.form_submit_button("Move up", disabled=not place)
                removed = st.form_submit_button("Remove")
        if saved:
            save(lambda: rubric.changed(criteria=(*before, old.edited(**fields), *after)))
        if raised:
            save(lambda: rubric.changed(criteria=(*before[:-1], old.edited(**fields), before[-1], *after)))
        if removed:
            save(lambda: rubric.changed(criteria=(*before, *after)))


def _scale_fields(criterion: Criterion, key: str) -> dict[str, object]:
    scale = criterion.scale
    table = st.data_editor(
        pd.DataFrame([level.model_dump() for level in scale.levels]),
        key=f"levels-{key}",
        num_rows="dynamic",
        hide_index=True,
        column_config={
            "value": st.column_config.NumberColumn("Value", width="small"),
            "label": st.column_config.TextColumn("Label"),
            "description": st.column_config.TextColumn("When to choose it", width="large"),
        },
    )
    levels = (
        table.dropna(how="all")
        .fillna({"label": "", "description": ""})
        .sort_values("value")
        .to_dict("records")
    )
    if not scale.ordered:
        return {"kind": "labels", "levels": levels}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        pass_from = st.number_input(
            "Value of the worst level that passes",
            value=scale.pass_from,
            step=1.0,
            format="%g",
            placeholder="No pass level",
            width=300,
        )
        higher_is_better = st.checkbox("Higher values are better", scale.higher_is_better)
    if len(levels) == 2:
        return {"kind": "pass_fail", "levels": levels, "higher_is_better": higher_is_better}
    return {"kind": "ordered", "levels": levels, "higher_is_better": higher_is_better, "pass_from": pass_from}


def _publish(ctx: Context, draft: RubricVersion, seen_key: str) -> None:
    st.header("Publish", anchor=False)
    st.caption("Rounds and judges use published versions, which never change.")
    published = (
        v.rubric for v in rubrics.list_versions(ctx) if v.published_at and v.rubric.name == draft.rubric.name
    )
    earlier = next(published, None)
    clarified = []
    for name, change in rubrics.changes(draft.rubric, earlier).items() if earlier else ():
        if change != "reworded":
            st.text(f"“{name}” {_EFFECTS[change]}")
        elif st.checkbox(
            plain(f"The new wording of “{name}” only clarifies it: keep the experts’ ratings"),
            help="Otherwise it starts afresh, and its old ratings remain as history. "
            "Judges are measured again either way.",
        ):
            clarified.append(name)
    with st.container(horizontal=True):
        publish = st.button(
            f"Publish version {draft.number}", type="primary", disabled=not draft.rubric.criteria
        )
        discard = st.button("Discard the draft")
    if publish or discard:
        with attempt():
            del st.session_state[seen_key]
            if publish:
                announce(
                    f"Published {rubrics.publish(ctx, draft, clarified).label}. "
                    "Start a round on it, or run a judge."
                )
            else:
                rubrics.discard_draft(ctx, draft)
            st.query_params["view"] = "Read"
            st.query_params.pop("version", None)
            st.rerun()
