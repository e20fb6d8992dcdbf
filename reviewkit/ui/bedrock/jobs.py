"""Following a dataset's jobs."""

import pandas as pd
import streamlit as st

from reviewkit.domain.bedrock.definition import JOB_TYPES
from reviewkit.domain.permissions import Permission
from reviewkit.services.bedrock import advance, submissions
from reviewkit.services.bedrock.submissions import Submission
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.ui.bedrock.new import show_plan
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step, pick_dataset
from reviewkit.ui.session import context
from reviewkit.ui.widgets import attempt, page_of, plain, table, warn

_WATCH_SECONDS = 5
_COLUMNS = ["Job", "Systems", "Status", "Message", "ARN", "Prompts", "Missing", "Unmatched", "No score"]
_ACTIONS = {
    "Stop": "End it now. What Bedrock has scored is imported.",
    "Retry": "Take up only the parts that failed or were stopped.",
    "Run again": "Plan a new job with these settings, on the dataset as it is now.",
}


def show_jobs(ctx: Context) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dataset = pick_dataset(ctx)
        if ctx.may(Permission.EDIT) and st.button("Refresh", icon=":material/refresh:", help="Ask AWS now."):
            with attempt(), st.spinner("Asking AWS…"):
                advance(ctx, force=True)
    warn(st.session_state.pop("bedrock-warnings", ()))
    found = submissions.list_submissions(ctx, dataset.id)
    if not found:
        next_step("This dataset has no Bedrock job yet.", "bedrock", "Set one up", view="New job")
    for submission in page_of(found, "bedrock"):
        with st.container(border=True):
            _card(ctx, dataset, submission)
    if any(submission.active for submission in found):
        _watch(dataset.id, [submission.jobs for submission in found])


@st.fragment(run_every=_WATCH_SECONDS)
def _watch(dataset_id: int, shown: list[list[submissions.Job]]) -> None:
    if [submission.jobs for submission in submissions.list_submissions(context(), dataset_id)] != shown:
        st.rerun()


def _card(ctx: Context, dataset: Dataset, submission: Submission) -> None:
    st.header(plain(submission.name), anchor=False)
    about = [
        JOB_TYPES[submission.job_type],
        submission.evaluator,
        ", ".join(metric.name for metric in submission.metrics),
        "trial" * submission.trial,
        f"{'submitted' if submission.spec else 'attached'} {submission.created_at:%d %b %Y, %H:%M} UTC",
    ]
    st.caption(plain(" · ".join(filter(None, about))))
    st.markdown(f"**{submission.progress}**")
    warn(submission.notes)
    with st.expander("Its jobs in AWS"):
        jobs = [vars(job) | {"systems": ", ".join(job.systems)} for job in submission.jobs]
        frame = pd.DataFrame(jobs).set_axis(_COLUMNS, axis=1)
        # The ARN goes last, or it would push the counts out of sight.
        table(frame.drop(columns=["Message", "ARN"]).join(frame["ARN"]), f"jobs-{submission.name}")
    with st.container(horizontal=True, vertical_alignment="center"):
        action = _action(submission) if ctx.may(Permission.EDIT) else None
        if any(job.status == "done" for job in submission.jobs):
            _links(dataset, submission)
    with attempt():
        if action == "Run again":
            st.session_state["bedrock-plan"] = submission.id, submissions.plan_again(ctx, submission)
        elif action:
            (submissions.stop if action == "Stop" else submissions.retry)(ctx, submission.id)
            advance(ctx, force=True)
            st.rerun()
    planned_for, plan = st.session_state.get("bedrock-plan", (None, None))
    if planned_for == submission.id:
        show_plan(ctx, plan)


def _action(submission: Submission) -> str | None:
    offered = {
        "Stop": submission.active and not submission.stop_wanted,
        "Retry": submission.status in ("failed", "stopped"),
        "Run again": submission.spec and not submission.active,
    }
    clicked = [
        label
        for label, on in offered.items()
        if on and st.button(label, key=f"{label}-{submission.id}", help=_ACTIONS[label])
    ]
    return clicked[0] if clicked else None


def _links(dataset: Dataset, submission: Submission) -> None:
    if submission.run_ids:
        link("results", "Results", dataset=dataset.name, job=submission.name)
    for mode, page in {"single": "agreement", "pair": "pairwise"}.items():
        if names := [metric.criterion.name for metric in submission.metrics if metric.criterion.mode == mode]:
            link(page, page.capitalize(), dataset=dataset.name, criterion=names[0])
