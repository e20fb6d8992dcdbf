"""Attaching a job that was made elsewhere."""

import streamlit as st

from reviewkit.formats.batch import File
from reviewkit.formats.bedrock_jobs.definitions import file_text, read_definitions
from reviewkit.services import datasets
from reviewkit.services.bedrock import advance, attaching
from reviewkit.services.context import Context
from reviewkit.ui.navigation import go
from reviewkit.ui.widgets import announce, attempt


def attach_job(ctx: Context) -> None:
    with st.container(width=720):
        name = st.selectbox(
            "Dataset",
            [dataset.name for dataset in datasets.list_datasets(ctx)],
            None,
            placeholder="Choose one, or type a name for a new one",
            accept_new_options=True,
            help="Rows are matched by their question and answer. A new dataset takes the job’s own.",
        )
        arn, outputs, metrics = "", [], []
        if st.radio("From", ["Its ARN", "Its output files"], horizontal=True) == "Its ARN":
            arn = st.text_input(
                "Job ARN", placeholder="arn:aws:bedrock:us-east-1:111122223333:evaluation-job/…"
            )
        else:
            outputs = _files("Files whose names end in _output.jsonl", "jsonl")
            metrics = _files(
                "Definitions of its custom metrics, unless they are named after criteria", "json"
            )
        if st.button("Attach", type="primary", disabled=not (name and (arn or outputs))) and name:
            with attempt(), st.spinner("Reading the job…"):
                definitions = [
                    each for file in metrics for each in read_definitions(file_text(file), file.name)
                ]
                submission = (
                    attaching.attach_arn(ctx, name, arn)
                    if arn
                    else attaching.attach_files(ctx, name, outputs, definitions)
                )
                advance(ctx)
                announce(f"Attached it as {submission.name}.")
                go("bedrock", dataset=name.strip(), view="Jobs")


def _files(label: str, kind: str) -> list[File]:
    return [
        File(each.name, each.getvalue()) for each in st.file_uploader(label, kind, accept_multiple_files=True)
    ]
