"""Importing files: a preview with guesses that the user can correct, then one button."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from reviewkit.domain.errors import BadFile
from reviewkit.formats.batch import NO_JUDGES, ROLES, Batch, ReadOptions
from reviewkit.formats.item_html import item_html
from reviewkit.services import imports, rubrics
from reviewkit.services.context import Context
from reviewkit.services.evidence import as_text
from reviewkit.services.imports.upload import Lost, Preview, Upload
from reviewkit.ui.datasets.holding import hand_over, held_upload
from reviewkit.ui.navigation import go
from reviewkit.ui.widgets import announce, attempt, plain, without_flags

_MAX_ROLE_BOXES = 60
_DISCONNECTED = "The connection broke, and the server let go of your files. Add them again."


def upload(ctx: Context) -> None:
    held = held_upload()
    with _watched():
        if files := _files(held):
            _import(ctx, held, files)
        else:
            st.caption(
                "A file needs a question and an answer in each row, or an item's id and a score. "
                "Add several files to join them by id."
            )


def _files(held: Upload) -> list[UploadedFile]:
    """The uploader belongs to one process, and starts empty with the next."""
    key, before = f"files-{held.id}", st.session_state.get("uploader")
    st.session_state["uploader"] = key
    dropped = before not in (None, key) and st.session_state.get(before)
    hand_over(st.session_state.get(key, []), held)
    files = st.file_uploader(
        "Answers, ratings or both",
        accept_multiple_files=True,
        key=key,
        help="CSV, TSV, Excel, JSON or JSONL, including Bedrock datasets and exports from Label Studio, "
        "Argilla, Langfuse, Ragas, DeepEval and promptfoo. Nothing is stored until you press Import.",
    )
    if message := st.session_state.pop("lost", dropped and _DISCONNECTED):
        st.error(message, icon=":material/error:")
    return files


def _import(ctx: Context, held: Upload, files: list[UploadedFile]) -> None:
    key = "-".join(each.file_id for each in files)
    name = st.text_input(
        "Dataset",
        PurePath(files[0].name).stem,
        key=f"name-{key}",
        width=420,
        help="Use an existing dataset's name to add to it.",
    )
    summary, settings = st.container(), st.container()

    with settings:
        options = _file_options(_read(held, ReadOptions()).start, key)
        options = replace(
            options, columns=_column_roles(_read(held, options).start, f"{key}-{options.sheet}")
        )
        target = imports.Target(name)
        preview = _read(held, options)
        batch = preview.start
        if len(batch.ratings) or len(batch.verdicts) or batch.guessed_kinds or batch.problems:
            options, target = _rating_options(ctx, preview, options, target, key)
            preview = _read(held, options)
    with summary:
        _summarise(preview)
    if st.button("Import", type="primary", icon=":material/upload:", disabled=bool(preview.start.problems)):
        with attempt(), _watched(), st.spinner("Importing…"):
            announce(str(held.store(ctx, options, target)))
            go("datasets", dataset=target.name, view="Browse")
    _preview(preview.start)


@contextmanager
def _watched() -> Iterator[None]:
    """If the process dies in this block, start over with a new one, and say why."""
    try:
        yield
    except Lost as error:
        st.session_state["lost"] = str(error)
        held_upload.clear()
        st.rerun()


def _read(held: Upload, options: ReadOptions) -> Preview:
    with st.spinner("Reading…"):
        return held.preview(options)


def _file_options(batch: Batch, key: str) -> ReadOptions:
    workbook = next((source for source in batch.sources if len(source.sheets) > 1), None)
    if workbook is None:
        return ReadOptions()
    guess = workbook.sheets.index(workbook.sheet) if workbook.sheet else None
    return ReadOptions(sheet=st.selectbox("Sheet", workbook.sheets, guess, key=f"sheet-{key}", width=420))


def _column_roles(batch: Batch, key: str) -> dict[str, str]:
    """The user's corrections to the guessed roles."""
    guesses = {
        name: (role, source.examples.get(name, ""))
        for source in batch.sources
        for name, role in source.columns.items()
    }
    chosen = {}
    if guesses:
        with (
            st.expander("What each column holds", expanded=bool(batch.problems)),
            st.container(horizontal=True),
        ):
            for name, (role, example) in list(guesses.items())[:_MAX_ROLE_BOXES]:
                chosen[name] = st.selectbox(
                    plain(name),
                    list(ROLES),
                    list(ROLES).index(role),
                    ROLES.__getitem__,
                    f"role-{key}-{name}",
                    plain(example),
                    width=250,
                )
    return {name: role for name, role in chosen.items() if role != guesses[name][0]}


def _rating_options(
    ctx: Context, preview: Preview, options: ReadOptions, target: imports.Target, key: str
) -> tuple[ReadOptions, imports.Target]:
    batch = preview.start
    versions = {version.label: version.id for version in rubrics.list_versions(ctx) if version.published_at}
    with st.expander("About the ratings", expanded=True):
        with st.container(horizontal=True):
            judges: list[str] = []
            if batch.guessed_kinds:
                guess = [name for name, kind in batch.guessed_kinds.items() if kind == "judge"]
                judges = st.multiselect(
                    "Which of these are judges?",
                    list(batch.guessed_kinds),
                    guess,
                    key=f"judges-{key}",
                    placeholder="All are people",
                ) or [NO_JUDGES]
            adjudicators = st.multiselect(
                "Adjudicators",
                preview.people,
                key=f"adjudicators-{key}",
                placeholder="Nobody",
                help="An adjudicator settles the items on which reviewers differ, and stays out of their "
                "own agreement.",
            )
            rubric = st.selectbox(
                "Rated on the rubric", list(versions), None, placeholder="Make one from the file"
            )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            scale = st.text_input(
                "Scale", placeholder="Such as 1-5, or poor,fair,good", disabled=bool(rubric)
            )
            pass_from = st.text_input(
                "Worst level that passes", placeholder="Such as 4", disabled=bool(rubric)
            )
            encoding = st.text_input("Encoding", placeholder="If the preview is garbled, such as cp1250")
        lower_is_better = st.checkbox("Lower scores are better", disabled=bool(rubric))
        random_sample = st.checkbox(
            "The rated items were drawn at random",
            help="Only then can the ratings speak for the whole dataset.",
        )
    target = replace(target, rubric_version_id=versions.get(rubric or ""), random_sample=random_sample)
    options = replace(options, judges=judges, adjudicators=adjudicators, encoding=encoding.strip() or None)
    if not rubric:
        options = replace(
            options,
            scale=scale.strip() or None,
            pass_from=pass_from.strip() or None,
            lower_is_better=lower_is_better,
        )
    return imports.with_known_scales(ctx, options, target), target


def _summarise(preview: Preview) -> None:
    batch = preview.start
    if batch.problems:
        problems = without_flags(str(BadFile(batch.problems)))
        st.error(
            plain(f"Nothing can be imported until this is put right:\n{problems}"),
            icon=":material/error:",
        )
        return
    found = ", ".join(f"{count:,} {noun}" for noun, count in preview.counts.items() if count)
    st.info(
        plain("\n".join([f"Found {found} ({batch.format}).", *map(without_flags, batch.notes)])),
        icon=":material/search:",
    )


def _preview(batch: Batch) -> None:
    if batch.items:
        st.header("The first item", anchor=False)
        first = batch.items[0]
        st.container(border=True).html(item_html(replace(first, responses=first.responses[:1])))
    for title, table in (("The first ratings", batch.ratings), ("The first verdicts", batch.verdicts)):
        if len(table):
            st.header(title, anchor=False)
            shown = table.filter(["item_id", "metric", "rater", "kind", "order", "outcome", "value", "note"])
            st.dataframe(as_text(shown), hide_index=True, placeholder="–")
