"""Setting up a job, reading its plan, and submitting it."""

import io
import zipfile
from typing import Any

import pandas as pd
import streamlit as st

from reviewkit.domain.bedrock.builtins import BUILTINS, EVALUATORS
from reviewkit.domain.bedrock.definition import JOB_TYPES, JobType
from reviewkit.domain.bedrock.human import METHODS
from reviewkit.domain.bedrock.policies import PURPOSES, policies
from reviewkit.domain.bedrock.spec import Account, Spec, given
from reviewkit.domain.templates import ACCEPTABLE, PREFERENCE
from reviewkit.formats.bedrock_jobs.definitions import json_file, parse_json
from reviewkit.services import datasets, samples
from reviewkit.services.bedrock import advance, authoring, planning, submissions
from reviewkit.services.bedrock.planning import Plan
from reviewkit.services.bedrock.resolving import SAVED
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.ui.bedrock.messages import show_findings
from reviewkit.ui.navigation import go
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.widgets import announce, attempt, choose, download, finding, warn

_WHOLE = "The whole dataset"


def new_job(ctx: Context) -> None:
    with st.container(horizontal=True):
        dataset = pick_dataset(ctx)
        job_type = choose("Job type", {name: each for each, name in JOB_TYPES.items()}, "job_type")
    what, where = st.columns(2, border=True)
    with what:
        st.header("What is scored", anchor=False)
        choices, rubric = _metrics(ctx, dataset, job_type)
        settings = _answers(ctx, dataset, job_type)
    with where:
        st.header("Who scores it, and where", anchor=False)
        settings |= _account(submissions.defaults(ctx), job_type)
        settings["name"] = st.text_input("Name", placeholder="Optional")
        settings["trial"] = st.checkbox(
            "This is a trial", help="A trial needs no approved rubric, and says so in its results."
        )
    asked = (dataset.id, job_type, choices, rubric, settings)
    if st.button("Plan the job", help="Builds the exact request and dataset, with no call to AWS."):
        st.session_state.pop("bedrock-plan", None)
        with attempt(), st.spinner("Planning…"):
            plan = planning.plan(ctx, dataset.id, _spec(job_type, settings), choices, rubric)
            st.session_state["bedrock-plan"] = asked, plan
    planned_for, plan = st.session_state.get("bedrock-plan", (None, None))
    if planned_for == asked:
        show_plan(ctx, plan)


def show_plan(ctx: Context, plan: Plan) -> None:
    finding(plan.summary)
    warn(plan.warnings)
    outlines = pd.DataFrame([metric.outline for metric in plan.metrics])
    st.dataframe(
        outlines.set_axis(["Metric", "Kind", "Comes back on", "In the rubric"], axis=1), hide_index=True
    )
    with st.expander("The request, and the IAM policies that it needs"):
        documents = {"The first job’s request": plan.parts[0].request}
        documents |= {PURPOSES[name]: policy for name, policy in policies(plan.spec).items()}
        for tab, document in zip(st.tabs(list(documents)), documents.values(), strict=True):
            tab.code(json_file(document).decode(), language="json", wrap_lines=True, height=360)
    with st.container(horizontal=True):
        submit = st.button("Submit to Bedrock", type="primary")
        examine = st.button("Check my AWS account")
        download("Download the plan", lambda: _zipped(plan.files()), f"{plan.name}.zip")
    if examine:
        with st.spinner("Asking AWS…"):
            show_findings(submissions.examine(ctx, plan.spec))
    if submit:
        with attempt(), st.spinner("Checking the account and uploading…"):
            submission, warnings = submissions.submit(ctx, plan)
            advance(ctx)
            announce(f"Submitted {submission.name}. You can close this tab: the server follows it.")
            st.session_state["bedrock-warnings"] = warnings
            st.session_state.pop("bedrock-plan", None)
            go("bedrock", view="Jobs")


def _metrics(ctx: Context, dataset: Dataset, job_type: JobType) -> tuple[list[str], str]:
    library, rubric = authoring.library(ctx, dataset.id), ""
    if len(library.rubrics) > 1:
        rubric = st.selectbox("Rubric", library.rubrics)
        library = authoring.library(ctx, dataset.id, rubric)
    criteria = [metric.criterion for metric in library.published]
    if job_type == "human":
        names = [criterion.name for criterion in criteria or (ACCEPTABLE, PREFERENCE)]
    else:
        shows = "passages" if job_type == "retrieve" else "answer"
        names = [
            criterion.name
            for criterion in criteria
            if criterion.mode == "single" and shows in criterion.evidence
        ]
    options = [*names, *(SAVED + name for name in library.saved), *BUILTINS[job_type]]
    wanted = st.query_params.get("metric")
    chosen = st.multiselect(
        "Metrics",
        options,
        [wanted] if wanted in options else [],
        placeholder="Choose one or more",
        help="A criterion is sent with your rubric’s wording, and a built-in metric uses Bedrock’s.",
    )
    return chosen, rubric


def _answers(ctx: Context, dataset: Dataset, job_type: JobType) -> dict[str, Any]:
    modes = ("single", "pair") if job_type == "human" else ("single",)
    drawn = [
        s for s in samples.list_samples(ctx, dataset.id) if s.mode in modes and s.method != "all" and s.size
    ]
    options = {_WHOLE: None, **{f"{sample.name} ({sample.size:,} items)": sample.id for sample in drawn}}
    settings: dict[str, Any] = {"sample_id": options[st.selectbox("Items", list(options))]}
    sources = ["The dataset’s answers", "A knowledge base"]
    if job_type in ("rag", "retrieve") and st.radio("Answers", sources, horizontal=True) == sources[1]:
        settings["knowledge_base"] = _knowledge_base(job_type)
    elif len(systems := datasets.systems(ctx, dataset.id)) > 1:
        settings["systems"] = st.multiselect("Systems", systems, placeholder="All")
    settings["leave_out"] = st.checkbox("Leave out rows that Bedrock cannot take")
    return settings


def _knowledge_base(job_type: JobType) -> dict[str, Any]:
    with st.container(horizontal=True):
        base: dict[str, Any] = {
            "id": st.text_input("Knowledge base id"),
            "results": st.number_input("Passages to retrieve", 1, 100, 5),
            "search_type": st.selectbox(
                "Search type", ["HYBRID", "SEMANTIC"], None, placeholder="Its default"
            ),
        }
    base["filter"] = st.text_input(
        "Filter", placeholder='Optional: {"equals": {"key": "plan", "value": "gold"}}'
    )
    base["system"] = st.text_input(
        "Name for its answers", placeholder="Optional. They join the dataset as a new system."
    )
    if job_type == "rag":
        base["generator"] = st.selectbox("Generator", EVALUATORS, accept_new_options=True)
        with st.container(horizontal=True):
            base["temperature"] = st.number_input("Temperature", 0.0, 1.0, None, placeholder="Its default")
            base["top_p"] = st.number_input("Or top-P", 0.0, 1.0, None, placeholder="Its default")
            base["guardrail"] = st.text_input("Guardrail", placeholder="ID:VERSION")
        base["prompt_template"] = st.text_area(
            "Prompt template", placeholder="Optional, with $search_results$"
        )
    return base


def _account(last: Account, job_type: JobType) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if job_type == "human":
        settings["rating_method"] = st.selectbox(
            "Rating method", list(METHODS), None, placeholder="The one that fits each criterion"
        )
        kinds = ["A work team", "A flow definition"]
        if st.radio("Workers", kinds, 1 if last.flow_definition else 0, horizontal=True) == kinds[1]:
            settings["flow_definition"] = st.text_input("Flow definition ARN", last.flow_definition)
        else:
            settings["work_team"] = st.text_input("Work team ARN", last.work_team)
            settings["workers"] = st.number_input("Workers per prompt", 1, 3, 2)
    else:
        models = list(dict.fromkeys(filter(None, [last.evaluator, *EVALUATORS])))
        settings["evaluator"] = st.selectbox(
            "Evaluator", models, accept_new_options=True, help="Or type any other id."
        )
        settings["region"] = st.text_input("Region", last.region, placeholder="As configured")
    settings["role_arn"] = st.text_input(
        "Role ARN", last.role_arn, placeholder="arn:aws:iam::111122223333:role/NAME"
    )
    settings["s3_uri"] = st.text_input("S3 folder", last.s3_uri, placeholder="s3://bucket/folder")
    return settings


def _spec(job_type: JobType, settings: dict[str, Any]) -> Spec:
    if base := settings.get("knowledge_base"):
        where = base["filter"].strip() and parse_json(base["filter"], "The filter")
        settings = settings | {"knowledge_base": given(**base | {"filter": where})}
    return Spec.parse(given(job_type=job_type, **settings))


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
