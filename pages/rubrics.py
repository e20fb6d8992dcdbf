import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Rubric
from reviewkit.domain.templates import TEMPLATES
from reviewkit.formats.batch import File
from reviewkit.formats.rubric_file import read_rubric, write_rubric
from reviewkit.services import rubrics
from reviewkit.ui.approval import approval_status
from reviewkit.ui.navigation import go
from reviewkit.ui.rubrics.edit import edit
from reviewkit.ui.rubrics.view import show_rubric
from reviewkit.ui.session import context
from reviewkit.ui.widgets import attempt, choose, download, heading, switch

ctx = context()
heading("Rubrics", "What a good answer looks like. Experts and judges read the same words.")

by_name: dict[str, list[rubrics.RubricVersion]] = {}
for version in rubrics.list_versions(ctx):
    by_name.setdefault(version.rubric.name, []).append(version)

if ctx.may(Permission.EDIT):
    view = switch(["Read", "Edit", "New rubric"]) if by_name else "New rubric"
elif by_name:
    view = "Read"
else:
    st.info("There is no rubric yet. A lead writes the first one here.")
    st.stop()

if view == "New rubric":
    write, load = st.columns(2, border=True)
    with write, attempt():
        st.header("Write one", anchor=False)
        name = st.text_input("Name", "Answer quality")
        chosen = st.multiselect(
            "Start from", list(TEMPLATES), ["Correctness"], help="You can reword these, and add your own."
        )
        if st.button("Create the draft", type="primary"):
            draft = rubrics.save_draft(
                ctx, Rubric.parse({"name": name, "criteria": [TEMPLATES[each] for each in chosen]})
            )
            go("rubrics", rubric=draft.rubric.name, view="Edit")
    with load, attempt():
        st.header("Or load a file", anchor=False)
        file = st.file_uploader("A rubric saved as YAML or JSON", max_upload_size=1)
        if file and st.button("Load as a draft"):
            rubric = read_rubric(File(file.name, file.getvalue()))
            rubrics.save_draft(ctx, rubric, based_on=by_name.get(rubric.name, [None])[0])
            go("rubrics", rubric=rubric.name, view="Edit")
    st.stop()

row = st.container(horizontal=True, vertical_alignment="bottom")
with row:
    versions = choose("Rubric", by_name, "rubric", width=420)
if view == "Edit":
    edit(ctx, versions[0])
else:
    with row:
        version = choose(
            "Version",
            {f"{v.number}" + ("" if v.published_at else " (draft)"): v for v in versions},
            "version",
            width=160,
        )
        download(
            "Save as a file", write_rubric(version.rubric), f"{version.rubric.name}-v{version.number}.yaml"
        )
    if version.published_at:
        approval_status(ctx, version)
    show_rubric(version.rubric)
