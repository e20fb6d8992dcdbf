"""Moving jobs on: waiting, starting, running, importing, and then done, failed or stopped.

Any number of processes may do so at once. Each change applies only to a job that is still as it was read,
and a repeated request to Bedrock starts nothing. This module imports little, since it runs every few seconds.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, delete, or_, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.services.context import Context, fetch, needs

if TYPE_CHECKING:
    from reviewkit.providers.bedrock_jobs import Aws

POLL_SECONDS = 30
IN_AWS = ("starting", "running")
ACTIVE = ("waiting", *IN_AWS, "importing")
_JOB, _SUBMISSION = t.bedrock_job.c, t.bedrock_submission.c


@needs(Permission.EDIT)
def advance(ctx: Context, *, force: bool = False) -> None:
    """Poll, import and start what is due. `force` also looks at jobs seen in the last 30 seconds."""
    with ctx.db.read() as conn:
        active = conn.execute(
            select(_JOB.id, _JOB.status).where(_JOB.status.in_(ACTIVE)).order_by(_JOB.id)
        ).all()
    clients: dict[str, Aws] = {}
    for job_id, _ in sorted(active, key=lambda job: job.status == "waiting"):
        try:
            if _claim(ctx, job_id, force):
                _move(ctx, job_id, clients)
        except NotFound:  # its dataset was deleted meanwhile
            continue


@needs(Permission.EDIT)
def wait_for(ctx: Context, submission_id: int, tick: Callable[[], object] = lambda: None) -> None:
    """Advance until this submission has ended. The first looks come sooner, as refusals do."""
    active = select(_JOB.id).where(_JOB.submission_id == submission_id, _JOB.status.in_(ACTIVE))
    pause = 0.1
    while True:
        advance(ctx, force=True)
        with ctx.db.read() as conn:
            if conn.scalar(active) is None:
                return
        tick()
        time.sleep(pause)
        pause = min(pause * 2, POLL_SECONDS)


def _claim(ctx: Context, job_id: int, force: bool) -> bool:
    """Whether it is this job's turn. Reading first keeps a long queue from taking the write lock."""
    with ctx.db.read() as conn:
        if not _due(conn, job_id, force):
            return False
    with ctx.db.write() as conn:
        if not ctx.db.sqlite:
            conn.exec_driver_sql("LOCK TABLE bedrock_job IN SHARE ROW EXCLUSIVE MODE")
        if not (status := _due(conn, job_id, force)):
            return False
        values = {"status": "starting" if status == "waiting" else status, "checked_at": now()}
        conn.execute(update(t.bedrock_job).filter_by(id=job_id).values(**values))
        return True


def _due(conn: Connection, job_id: int, force: bool) -> str | None:
    """The job's status, if it should be looked at now."""
    columns = *_JOB["status", "checked_at", "submission_id"], *_SUBMISSION["region", "evaluator"]
    job = conn.execute(
        select(*columns).select_from(t.bedrock_job.join(t.bedrock_submission)).where(_JOB.id == job_id)
    ).first()
    if job is None or job.status not in ACTIVE:
        return None
    if job.status != "waiting":
        recent = job.checked_at and now() - job.checked_at < timedelta(seconds=POLL_SECONDS)
        return None if recent and not force else str(job.status)
    # Jobs on one evaluator throttle each other into failing, so they take turns.
    rivals = or_(
        _SUBMISSION.id == job.submission_id,
        (_SUBMISSION.region == job.region)
        & (_SUBMISSION.evaluator == job.evaluator)
        & (_SUBMISSION.job_type != "human"),
    )
    busy = select(_JOB.id).join(t.bedrock_submission).where(_JOB.status.in_(IN_AWS), rivals)
    return None if conn.scalar(busy) else "waiting"


def _move(ctx: Context, job_id: int, clients: dict[str, "Aws"]) -> None:
    from reviewkit.providers.bedrock_jobs import Aws, is_refusal
    from reviewkit.providers.errors import ServiceError

    steps = {"starting": _start, "running": _poll, "importing": _import}
    while True:
        with ctx.db.read() as conn:
            job = fetch(conn, t.bedrock_job, job_id)
            submission = fetch(conn, t.bedrock_submission, job.submission_id)
        if job.status not in steps:
            return None
        try:
            if not steps[job.status](
                ctx, clients.setdefault(submission.region, Aws(submission.region)), job, submission
            ):
                return None
        except ServiceError as error:
            # After a doubtful failure the job may exist and be costing money, so it is not given up.
            final = is_refusal(error) if job.status != "running" else error.code == "ResourceNotFound"
            return _change(ctx, job, status="failed" if final else job.status, message=str(error))
        except ReviewkitError as error:
            return _change(ctx, job, status="failed", message=str(error))


def _start(ctx: Context, aws: "Aws", job: AnyRow, submission: AnyRow) -> bool:
    """Each step returns whether the next can follow at once."""
    if submission.stop_wanted:
        arn = aws.find(job.name)
    elif submission.flow_request and not aws.flow_ready(submission.flow_request):
        _change(ctx, job, message="Waiting for the flow definition to become active.")
        return False
    else:
        arn = aws.start(job.request, job.upload)
    if arn is None:
        _change(ctx, job, status="stopped", message="")
        return False
    with (
        ctx.db.write() as conn
    ):  # whatever its status: a job that exists must be followed, if only to stop it
        started = update(t.bedrock_job).filter_by(id=job.id, name=job.name, arn=None)
        conn.execute(started.values(status="running", arn=arn, message=""))
    return bool(submission.stop_wanted)


def _poll(ctx: Context, aws: "Aws", job: AnyRow, submission: AnyRow) -> bool:
    from reviewkit.providers.bedrock_jobs import advice

    state = aws.describe(job.arn)
    if state["status"] == "InProgress" and submission.stop_wanted:
        aws.stop(job.arn)
    if state["status"] in ("InProgress", "Stopping"):
        _change(ctx, job, message="")
        return False
    message = ""
    if state["status"] == "Failed":
        said = " ".join(state.get("failureMessages") or ["nothing more"])
        step = advice(said) or "Mend the cause, then retry."
        message = f"The job failed. {step} AWS said: {said[:1_000]}"
    _change(ctx, job, status="importing", ending=state["status"], message=message)
    return True


def _import(ctx: Context, aws: "Aws", job: AnyRow, submission: AnyRow) -> bool:
    from reviewkit.formats.batch import File
    from reviewkit.formats.bedrock_jobs.results import read_output
    from reviewkit.services.bedrock.importing import store_output

    output = read_output([File(*each) for each in aws.output_files(job.request, job.arn).items()])
    if output.results:
        with ctx.db.write() as conn:
            store_output(conn, ctx, job.id, output)
    elif job.ending == "Completed":
        folder = job.request["outputDataConfig"]["s3Uri"]
        raise ReviewkitError(
            f"The job completed, but {folder} has no results for it. Restore them, then retry."
        )
    else:
        _change(ctx, job, status="stopped" if job.ending == "Stopped" else "failed")
    return False


def _change(ctx: Context, job: AnyRow, **values: Any) -> None:
    with ctx.db.write() as conn:
        unchanged = update(t.bedrock_job).filter_by(id=job.id, name=job.name, status=job.status)
        changed = conn.execute(unchanged.values(**values)).rowcount
        # Whatever ended this job would most likely end the rest too, at the same cost.
        if changed and (
            values.get("status") in ("failed", "stopped") or values.get("ending", "Completed") != "Completed"
        ):
            drop_waiting(conn, job.submission_id)


def drop_waiting(conn: Connection, submission_id: int) -> None:
    """Stop the parts that have not started. If none ever reached a worker, its questions are unused again."""
    own = _JOB.submission_id == submission_id
    conn.execute(update(t.bedrock_job).where(own, _JOB.status == "waiting").values(status="stopped"))
    if conn.scalar(select(_JOB.id).where(own, _JOB.arn.is_not(None) | _JOB.status.in_(ACTIVE))) is None:
        places = fetch(conn, t.bedrock_submission, submission_id).places
        rounds = [row_id for key, row_id in places.items() if key.startswith("round")]
        rated = select(t.assignment.c.id).where(t.assignment.c.round_id.in_(rounds))
        if conn.scalar(rated) is None:
            conn.execute(delete(t.review_round).where(t.review_round.c.id.in_(rounds)))
            conn.execute(update(t.bedrock_submission).filter_by(id=submission_id).values(places={}))
