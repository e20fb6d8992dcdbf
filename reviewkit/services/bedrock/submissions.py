"""Submitting, listing, stopping and repeating. `following.advance` does the rest."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from reviewkit.db import tables as t
from reviewkit.domain.bedrock.checks import Finding, refuse_errors
from reviewkit.domain.bedrock.definition import JobType
from reviewkit.domain.bedrock.metrics import Metric
from reviewkit.domain.bedrock.spec import Account, Spec
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.formats.bedrock_jobs.manifest import digest
from reviewkit.services import approvals
from reviewkit.services.bedrock import material, planning
from reviewkit.services.bedrock.following import ACTIVE, drop_waiting
from reviewkit.services.bedrock.matching import free_system
from reviewkit.services.bedrock.places import Places, with_criteria
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, audit, fetch, needs

_JOB, _SUBMISSION = t.bedrock_job.c, t.bedrock_submission.c
# A submission has the first of these that one of its jobs has.
_STATUSES = {
    "stopping": "Stopping.",
    "running": "Running in Bedrock, which reports no progress until it ends.",
    "starting": "Starting.",
    "importing": "Importing its results.",
    "waiting": "Waiting for its turn, since jobs on one evaluator throttle each other.",
    "failed": "Failed.",
    "stopped": "Stopped.",
    "done": "Done, and imported.",
}


@dataclass(frozen=True)
class Job:
    name: str
    systems: list[str]
    status: str
    message: str
    arn: str | None
    prompts: int
    missing: int
    unmatched: int
    no_score: int


@dataclass(frozen=True)
class Submission:
    id: int
    dataset_id: int
    name: str
    job_type: JobType
    evaluator: str
    trial: bool
    stop_wanted: bool
    created_at: datetime
    spec: Spec | None
    """None for a job that was made elsewhere."""
    metrics: list[Metric]
    jobs: list[Job]
    run_ids: list[int]

    @property
    def active(self) -> bool:
        return any(job.status in ACTIVE for job in self.jobs)

    @property
    def status(self) -> str:
        if self.active and self.stop_wanted:
            return "stopping"
        return min((job.status for job in self.jobs), key=list(_STATUSES).index)

    @property
    def progress(self) -> str:
        done = sum(job.status == "done" for job in self.jobs)
        parts = f" {done} of {len(self.jobs)} jobs are done." if len(self.jobs) > 1 else ""
        return _STATUSES[self.status] + parts

    @property
    def notes(self) -> list[str]:
        """What went wrong, and what did not come back."""
        counts = {
            "Items with no row in the output, which count as missing and never as zero": "missing",
            "Rows that match no item, and were left out": "unmatched",
            "Scores that were empty or off the scale, which count as missing and never as zero": "no_score",
        }
        totals = {text: sum(getattr(job, name) for job in self.jobs) for text, name in counts.items()}
        messages = dict.fromkeys(job.message for job in self.jobs if job.message)
        return [*messages, *(f"{text}: {total:,}." for text, total in totals.items() if total)]


@needs(Permission.READ)
def list_submissions(ctx: Context, dataset_id: int | None = None) -> list[Submission]:
    """Newest first."""
    with ctx.db.read() as conn:
        return load_submissions(conn, *([_SUBMISSION.dataset_id == dataset_id] if dataset_id else []))


@needs(Permission.READ)
def find(ctx: Context, name: str) -> Submission:
    """By its name, or the newest that was given this name before it got its date."""
    submissions = list_submissions(ctx)
    for each in submissions:
        if name and name in (each.name, each.spec and each.spec.name):
            return each
    known = ", ".join(each.name for each in submissions[:5]) or "none yet"
    raise NotFound(f"There is no Bedrock job called “{name}”. The newest: {known}.")


@needs(Permission.READ)
def defaults(ctx: Context) -> Account:
    """From this person's last jobs, or failing those anyone's."""
    query = select(_SUBMISSION.spec).where(_SUBMISSION.spec.is_not(None))
    query = query.order_by((_SUBMISSION.author_id == ctx.person_id).desc(), _SUBMISSION.id.desc())
    values: dict[str, str] = {}
    with ctx.db.read() as conn:
        for spec in conn.scalars(query.limit(20)):
            fields = ["region", "role_arn", "s3_uri", "evaluator"]
            if not values.keys() & {"flow_definition", "work_team"}:
                fields += ["flow_definition", "work_team"]
            values = {name: spec[name] for name in fields if spec[name]} | values
    return Account.parse(values)


@needs(Permission.EDIT)
def examine(ctx: Context, account: Account) -> list[Finding]:
    """Check the credentials, Region, role, bucket and workers against AWS."""
    from reviewkit.providers import bedrock_preflight

    return bedrock_preflight.examine(account)


@needs(Permission.EDIT)
def submit(ctx: Context, plan: planning.Plan) -> tuple[Submission, list[str]]:
    """Queue the plan's jobs after a preflight, and return them with its warnings.

    While a submission with the same settings is under way, that one is returned and nothing is added.
    """
    from reviewkit.providers.bedrock_jobs import Aws

    findings = examine(ctx, plan.spec)
    refuse_errors(findings)
    region = Aws(plan.spec.job_region).region
    with ctx.db.write() as conn:
        submission_id = enqueue(conn, ctx, plan, region)
        [submission] = load_submissions(conn, _SUBMISSION.id == submission_id)
    warnings = [finding.message for finding in findings if finding.severity == "warning"]
    if submission.name != plan.name:
        warnings.append(
            f"{submission.name} is under way with the same settings, so nothing more was started."
        )
    return submission, warnings


@needs(Permission.READ)
def plan_again(ctx: Context, submission: Submission) -> planning.Plan:
    """The same settings and metric wording, on the dataset as it is now."""
    if submission.spec is None:
        raise ReviewkitError(f"{submission.name} was made elsewhere, so its settings are not known here.")
    return planning.plan(ctx, submission.dataset_id, submission.spec, submission.metrics)


@needs(Permission.EDIT)
def stop(ctx: Context, submission_id: int) -> None:
    """The next `advance` tells AWS. Results that exist by then are still imported."""
    with ctx.db.write() as conn:
        name = fetch(conn, t.bedrock_submission, submission_id, lock=True).name
        conn.execute(update(t.bedrock_submission).filter_by(id=submission_id).values(stop_wanted=True))
        drop_waiting(conn, submission_id)
        audit(conn, ctx, "bedrock.stop", name)


@needs(Permission.EDIT)
def retry(ctx: Context, submission_id: int) -> None:
    """Take up the parts that failed or were stopped, into the same run.

    One that completed is only read again.
    """
    with ctx.db.write() as conn:
        places = Places(conn, ctx, submission_id)
        query = select(t.bedrock_job).filter_by(submission_id=submission_id)
        jobs = conn.execute(query.where(_JOB.status.in_(("failed", "stopped")))).all()
        jobs = [job for job in jobs if job.upload or (job.arn and job.ending == "Completed")]
        if not jobs:
            raise ReviewkitError(f"{places.row.name} has nothing to retry.")
        if places.spec:
            _open(conn, places, places.spec)
        for job in jobs:
            values: dict[str, Any] = {"status": "importing"}
            if job.ending != "Completed":
                token = uuid.uuid4().hex
                name = f"{job.name.partition('--')[0]}--{token[:3]}"
                request = job.request | {"jobName": name, "clientRequestToken": token}
                values = {"status": "waiting", "name": name, "request": request, "arn": None, "ending": None}
            conn.execute(
                update(t.bedrock_job).filter_by(id=job.id).values(message="", checked_at=None, **values)
            )
        conn.execute(update(t.bedrock_submission).filter_by(id=submission_id).values(stop_wanted=False))
        audit(conn, ctx, "bedrock.retry", places.row.name)


def enqueue(conn: Connection, ctx: Context, plan: planning.Plan, region: str) -> int:
    """The id of the plan's submission, which is stored whole before AWS hears of it."""
    fetch(conn, t.dataset, plan.dataset_id, lock=True)
    spec, metrics = plan.spec.changed(region=region), with_criteria(conn, ctx, plan.metrics)
    stored = dump(metrics)
    fingerprint = digest([plan.dataset_id, spec.model_dump(mode="json"), stored])
    under_way = select(_JOB.id).where(_JOB.submission_id == _SUBMISSION.id, _JOB.status.in_(ACTIVE)).exists()
    same = (_SUBMISSION.fingerprint == fingerprint) & under_way & ~_SUBMISSION.stop_wanted
    if earlier := conn.scalar(select(_SUBMISSION.id).where(same | (_SUBMISSION.name == plan.name))):
        return int(earlier)
    generated = []
    if base := spec.knowledge_base:
        awaited = select(_JOB.systems).join(t.bedrock_submission).filter_by(dataset_id=plan.dataset_id)
        taken = {
            *load_catalogue(conn, plan.dataset_id).systems,
            *(s for each in conn.scalars(awaited) for s in each),
        }
        generated = [free_system(base.system or base.id, taken)]
    submission_id = add(
        conn,
        t.bedrock_submission,
        **spec.model_dump(include={"job_type", "region", "evaluator", "trial"}),
        dataset_id=plan.dataset_id,
        name=plan.name,
        fingerprint=fingerprint,
        spec=spec.model_dump(mode="json"),
        metrics=stored,
        flow_request=plan.flow_request,
        author_id=ctx.person_id,
    )
    for part in plan.parts:
        add(
            conn,
            t.bedrock_job,
            submission_id=submission_id,
            name=part.request["jobName"],
            status="waiting",
            prompts=part.upload.prompts,
            systems=generated or part.systems,
            request=part.request,
            manifest=part.upload.manifest,
            upload=part.upload.data,
        )
    _open(conn, Places(conn, ctx, submission_id), spec)
    audit(
        conn, ctx, "bedrock.submit", plan.name, jobs=len(plan.parts), prompts=plan.prompts, trial=spec.trial
    )
    return submission_id


def _open(conn: Connection, places: Places, spec: Spec) -> None:
    versions = [m.rubric_version_id if m.rubric and not m.own_wording else None for m in places.metrics]
    approvals.require_approved(conn, versions, trial=spec.trial)
    if spec.job_type == "human":
        material.check_for_people(conn, places.row.dataset_id, spec, places.metrics)
        for metric in places.metrics:  # from now on, nobody can seal these questions
            places.holder(metric)
    elif not spec.knowledge_base:
        places.sample("single")  # answers that arrive while the job runs are not in it


def dump(metrics: Sequence[Metric]) -> list[dict[str, Any]]:
    return [metric.model_dump(mode="json") for metric in metrics]


def load_submissions(conn: Connection, *conditions: ColumnElement[bool]) -> list[Submission]:
    jobs: dict[int, list[Job]] = {}
    query = select(_JOB.submission_id, *_JOB[tuple(Job.__annotations__)]).join(t.bedrock_submission)
    for submission_id, *fields in conn.execute(query.where(*conditions).order_by(_JOB.id)):
        jobs.setdefault(submission_id, []).append(Job(*fields))
    shown = ("id", "dataset_id", "name", "job_type", "evaluator", "trial", "stop_wanted", "created_at")
    return [
        Submission(
            **{name: getattr(row, name) for name in shown},
            spec=row.spec and Spec.model_validate(row.spec),
            metrics=[Metric.model_validate(metric) for metric in row.metrics],
            jobs=jobs[row.id],
            run_ids=[row_id for key, row_id in row.places.items() if key.startswith("run")],
        )
        for row in conn.execute(
            select(t.bedrock_submission).where(*conditions).order_by(_SUBMISSION.id.desc())
        )
    ]
