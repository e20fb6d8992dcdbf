"""Writing a custom metric for Bedrock, with its mistakes shown as it is edited."""

import re
from collections import Counter

import pandas as pd
import streamlit as st

from reviewkit.domain.bedrock import checks
from reviewkit.domain.bedrock.builtins import EVALUATORS, GUIDE
from reviewkit.domain.bedrock.definition import (
    AUTOMATED,
    JOB_TYPES,
    VARIABLES,
    Definition,
    JobType,
    Step,
    from_criterion,
)
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.permissions import Permission
from reviewkit.domain.prompts import estimated_tokens
from reviewkit.domain.templates import TEMPLATES
from reviewkit.formats.batch import File
from reviewkit.formats.bedrock_jobs.definitions import file_text, json_file, read_definitions
from reviewkit.services import datasets
from reviewkit.services.bedrock import authoring, submissions
from reviewkit.services.bedrock.material import Gaps
from reviewkit.services.bedrock.resolving import SAVED, Library
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.ui.bedrock.messages import show_findings
from reviewkit.ui.navigation import go
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.widgets import announce, attempt, choose, download, panes, plain, sentences, table

_FILE = "A JSON file"
_PREVIEWED = 20
_SEEN = "metrics-seen"


def author_metric(ctx: Context) -> None:
    with st.container(horizontal=True):
        job_type = choose("Job type", {JOB_TYPES[each]: each for each in AUTOMATED}, "job_type")
        dataset = pick_dataset(ctx) if datasets.list_datasets(ctx) else None
        library = authoring.library(ctx, dataset.id if dataset else None)
        # While the editor is open, a colleague's save must not change the text in it.
        if "choose-metric_from" not in st.session_state or _SEEN not in st.session_state:
            st.session_state[_SEEN] = library.saved
        gaps = authoring.gaps(ctx, dataset.id) if dataset else Gaps(0, Counter())
        starts = _starts(library, job_type, gaps)
        source = choose("Start from", {**{name: name for name in starts}, _FILE: _FILE}, "metric_from")
    with st.expander("Would a built-in metric do? Find it by its symptom"):
        guide = pd.DataFrame(GUIDE).replace({"job_type": JOB_TYPES})
        sentences(guide.set_axis(["Symptom", "Metric", "Job type", "Note"], axis=1))
    start = _uploaded() if source == _FILE else starts[source]
    if start is None:
        return
    left, right = panes([3, 2])
    with left:
        definition = _edited(start)
    with right:
        faults = checks.check(definition, job_type)
        show_findings(
            [*gaps.findings(definition), *faults] or [checks.Finding("ok", "It is ready for Bedrock.")]
        )
        if not checks.errors(faults):
            _use(ctx, library, definition, job_type)
        st.markdown("**Variables**")
        for name, variable in VARIABLES.items():
            st.markdown(f"`{{{{{name}}}}}` **{variable.use(job_type)}**. {plain(variable.why(job_type))}")
    if dataset:
        _preview(ctx, dataset, definition, job_type, runnable=not checks.errors(faults))


def _starts(library: Library, job_type: JobType, gaps: Gaps) -> dict[str, Definition]:
    criteria = {f"{m.criterion.name} ({m.rubric})": m.criterion for m in library.published}
    criteria |= {f"{name} (ready-made)": criterion for name, criterion in TEMPLATES.items()}
    shows = "passages" if job_type == "retrieve" else "answer"
    drafts = {
        n: from_criterion(c, job_type, gaps.lacking)
        for n, c in criteria.items()
        if c.mode == "single" and shows in c.evidence
    }
    return drafts | {f"{name} (saved metric)": saved for name, saved in st.session_state[_SEEN].items()}


def _uploaded() -> Definition | None:
    upload = st.file_uploader("A definition, in the API’s or the console’s JSON", type="json")
    with attempt():
        if upload:
            found = read_definitions(file_text(File(upload.name, upload.getvalue())), upload.name)
            return (
                st.selectbox("Metric", found, format_func=lambda each: each.name) if found[1:] else found[0]
            )
    return None


def _edited(start: Definition) -> Definition:
    """Streamlit forgets a widget that is off the screen, so the draft is kept for the author's return."""
    key = f"metric-{hash(start)}"
    drafts = st.session_state.setdefault("metric-drafts", {})
    if f"{key}-name" not in st.session_state:
        st.session_state[key] = drafts.get(start, start)
    shown: Definition = st.session_state[key]
    name = st.text_input("Name", shown.name, key=f"{key}-name")
    instructions = st.text_area(
        "Instructions",
        shown.instructions,
        height=420,
        key=f"{key}-instructions",
        help="Checked when you leave the box or press Ctrl+Enter.",
    )
    st.caption(f"{len(instructions):,} of {checks.MAX_INSTRUCTIONS:,} characters")
    levels = [(label, value if isinstance(value, str) else f"{value:g}") for label, value in shown.scale]
    rows = st.data_editor(
        pd.DataFrame(levels, columns=["Level", "Value"], dtype="str"),
        num_rows="dynamic",
        hide_index=True,
        key=f"{key}-scale",
    )
    kept = dict(zip(levels, shown.scale, strict=True))
    scale = [
        kept.get((label, value)) or Step(label.strip(), _number_or_text(value.strip()))
        for label, value in rows.fillna("").itertuples(index=False)
        if label or value
    ]
    drafts[start] = edited = Definition(name.strip(), instructions, tuple(scale))
    return edited


def _number_or_text(text: str) -> float | str:
    return float(text) if re.fullmatch(r"-?\d*\.?\d+", text) else text


def _use(ctx: Context, library: Library, definition: Definition, job_type: JobType) -> None:
    metric = library.custom(definition)
    st.caption(
        plain(
            f"Its scores will be compared with the experts’ on “{metric.criterion.name}” of {metric.rubric}."
        )
        if metric.rubric
        else "No published criterion has this name and these levels, so its scores will stand on their own."
    )
    with st.container(horizontal=True):
        if ctx.may(Permission.EDIT):
            use = st.button("Use in a job", type="primary")
            if st.button("Save", help="Replaces a saved metric of this name.") or use:
                with attempt():
                    authoring.save(ctx, definition, job_type, seen=st.session_state[_SEEN])
                    del st.session_state[_SEEN]
                    announce(f"Saved the metric {definition.name}.")
                    if use:
                        go("bedrock", view="New job", metric=SAVED + definition.name)
                    st.rerun()
        download("API JSON", json_file(definition.to_api()), f"{definition.name}.json")
        download("Console JSON", json_file(definition.to_console()), f"{definition.name}-console.json")


def _preview(
    ctx: Context, dataset: Dataset, definition: Definition, job_type: JobType, *, runnable: bool
) -> None:
    items = authoring.first_answers(ctx, dataset.id, _PREVIEWED)
    if not items:
        return
    st.header("With a real item", anchor=False)
    names = {f"{item.id}, by {item.responses[0].system}": item for item in items}
    prompt = definition.filled(names[st.selectbox("Item", list(names), width=420)], job_type)
    st.code(prompt, language=None, wrap_lines=True, height=320)
    if not (runnable and ctx.may(Permission.EDIT)):
        return
    st.header("Try it", anchor=False)
    last = submissions.defaults(ctx)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        models = list(dict.fromkeys(filter(None, [last.evaluator, *EVALUATORS])))
        model = st.selectbox("Model", models, accept_new_options=True)
        region = st.text_input("Region", last.region, placeholder="As configured")
        count = st.number_input("Items", 1, authoring.MAX_TRIED, 5)
        clicked = st.button("Try it")
    st.caption(
        f"{count} calls through Converse, of about {estimated_tokens(prompt):,} tokens each, on answers that "
        "experts rated where there are any. "
        "In a job Bedrock adds wording of its own, so scores can differ."
    )
    if clicked:
        with attempt(), st.spinner("Asking the model…"):
            judge = JudgeSpec.parse({"kind": "converse", "model": model, "region": region})
            tried = authoring.try_on(ctx, dataset.id, definition, job_type, judge, count)
            rows = [
                (each.item_id, each.system, ", ".join(each.experts), each.judge, each.reasoning)
                for each in tried
            ]
            table(
                pd.DataFrame(rows, columns=["Item", "System", "Experts", "Model", "Reasoning"]),
                "metric-trial",
            )
