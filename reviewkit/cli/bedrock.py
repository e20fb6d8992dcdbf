"""`reviewkit bedrock`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewkit.cli.bedrock_options import FlowDefinition, JobRegion, RoleArn, S3Uri, WorkTeam, with_plan
from reviewkit.cli.metric import report
from reviewkit.cli.options import DatasetName, OnlyDataset
from reviewkit.cli.output import AsJson, print_json, print_rows, say
from reviewkit.cli.workspace import context
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from reviewkit.services.bedrock.planning import Plan
    from reviewkit.services.bedrock.submissions import Submission
    from reviewkit.services.context import Context

app = typer.Typer(help="Plan, run and import Amazon Bedrock evaluation jobs.")

JobName = Annotated[str, typer.Argument(metavar="JOB", help="Its name, or the --name that it was given.")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow it to the end, and import its results.")]


@app.command()
@with_plan
def plan(
    planned: "Plan",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each job.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Write each job's request, dataset and IAM policies, with no call to AWS."""
    warnings = list(planned.warnings)
    try:
        if any(out.glob("*/request.json")):
            warnings.append(f"{out} also holds the jobs of an earlier plan.")
        for name, data in planned.files().items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(data)
    except OSError as error:
        raise ReviewkitError(f"Cannot write to {out}: {error.strerror}.") from None
    jobs = [
        {
            "folder": str(out / part.request["jobName"]),
            "systems": list(part.systems),
            "prompts": part.upload.prompts,
        }
        for part in planned.parts
    ]
    metrics = [metric.outline for metric in planned.metrics]
    _warn(warnings)
    if as_json:
        print_json({"jobs": jobs, "metrics": metrics, "warnings": warnings})
    else:
        say(planned.summary)
        print_rows(metrics)
        print_rows(jobs)


@app.command()
@with_plan
def submit(planned: "Plan", wait: Wait = False, as_json: AsJson = False) -> None:
    """Plan, check the account, upload and start."""
    _submit(context(), planned, wait, as_json)


@app.command()
def rerun(job: JobName, wait: Wait = False, as_json: AsJson = False) -> None:
    """Run a job again with the same settings, as a new run. Safe to call from a scheduler."""
    from reviewkit.services.bedrock import submissions

    ctx = context()
    _submit(ctx, submissions.plan_again(ctx, submissions.find(ctx, job)), wait, as_json)


@app.command()
def status(job: JobName, wait: Wait = False, as_json: AsJson = False) -> None:
    """Ask AWS now, and import what has finished. Exits with 1 if the job failed."""
    from reviewkit.services.bedrock import submissions

    ctx = context()
    _follow(ctx, submissions.find(ctx, job), wait, as_json)


@app.command("list")
def list_jobs(dataset: OnlyDataset = None, as_json: AsJson = False) -> None:
    """Every job as last seen, newest first."""
    from reviewkit.services import datasets
    from reviewkit.services.bedrock import submissions

    ctx = context()
    found = submissions.list_submissions(ctx, datasets.find(ctx, dataset).id if dataset else None)
    print_rows([_outline(each) for each in found], as_json)


@app.command()
def stop(job: JobName, wait: Wait = False, as_json: AsJson = False) -> None:
    """Stop it. Results that exist by then are still imported."""
    from reviewkit.services.bedrock import submissions

    ctx = context()
    submission = submissions.find(ctx, job)
    submissions.stop(ctx, submission.id)
    _follow(ctx, submission, wait, as_json)


@app.command()
def retry(job: JobName, wait: Wait = False, as_json: AsJson = False) -> None:
    """Take up the parts that failed or were stopped, into the same run."""
    from reviewkit.services.bedrock import submissions

    ctx = context()
    submission = submissions.find(ctx, job)
    submissions.retry(ctx, submission.id)
    _follow(ctx, submission, wait, as_json)


@app.command()
def attach(
    sources: Annotated[
        list[str], typer.Argument(metavar="ARN_OR_FILE...", help="Its ARN, or its output files.")
    ],
    dataset: DatasetName,
    metric: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="With files: a custom metric's definition. Repeatable."),
    ] = None,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Import a job that was made elsewhere. A new dataset takes the job's questions and answers."""
    from reviewkit.formats.batch import File
    from reviewkit.formats.bedrock_jobs.definitions import path_text, read_definitions
    from reviewkit.services.bedrock import attaching

    ctx = context()
    if sources[0].startswith("arn:"):
        if sources[1:] or metric:
            raise ReviewkitError("An ARN brings its own files and metrics, so give it alone.")
        _follow(ctx, attaching.attach_arn(ctx, dataset, sources[0]), wait, as_json)
    else:
        definitions = [each for path in metric or () for each in read_definitions(path_text(path), path.name)]
        _show(
            attaching.attach_files(ctx, dataset, [File.open(path) for path in sources], definitions), as_json
        )


@app.command()
def doctor(
    role_arn: RoleArn = "",
    s3_uri: S3Uri = "",
    region: JobRegion = "",
    flow_definition: FlowDefinition = "",
    work_team: WorkTeam = "",
    as_json: AsJson = False,
) -> None:
    """Check your credentials, Region, role, bucket and workers. It only reads. Exits with 1 on an error."""
    from reviewkit.domain.bedrock.spec import Account, given
    from reviewkit.services.bedrock import submissions

    ctx = context()
    named = given(
        role_arn=role_arn, s3_uri=s3_uri, region=region, flow_definition=flow_definition, work_team=work_team
    )
    report(submissions.examine(ctx, Account.parse(submissions.defaults(ctx).completing(named))), as_json)


def _submit(ctx: "Context", planned: "Plan", wait: bool, as_json: bool) -> None:
    from reviewkit.services.bedrock import submissions

    say(planned.summary, error=True)
    submission, warnings = submissions.submit(ctx, planned)
    _warn([*planned.warnings, *warnings])
    _follow(ctx, submission, wait, as_json)


def _follow(ctx: "Context", submission: "Submission", wait: bool, as_json: bool) -> None:
    from reviewkit.services.bedrock import following, submissions

    said: set[str] = set()

    def tick() -> None:
        current = submissions.find(ctx, submission.name)
        for line in [current.progress, *current.notes]:
            if line not in said:
                say(line, error=True)
                said.add(line)

    if wait:
        following.wait_for(ctx, submission.id, tick)
    else:
        following.advance(ctx, force=True)
    _show(submissions.find(ctx, submission.name), as_json)


def _show(submission: "Submission", as_json: bool) -> None:
    metrics = [metric.outline for metric in submission.metrics]
    if as_json:
        details = {
            "metrics": metrics,
            "jobs": submission.jobs,
            "notes": submission.notes,
            "runs": submission.run_ids,
        }
        print_json(_outline(submission) | details)
    else:
        say("\n".join([f"{submission.name}: {submission.progress}", *submission.notes]))
        print_rows(metrics)
        if submission.active:
            say(f"A running server follows it. So does `reviewkit bedrock status {submission.name} --wait`.")
    if submission.status == "failed":
        raise typer.Exit(1)


def _outline(submission: "Submission") -> dict[str, Any]:
    shown = {key: getattr(submission, key) for key in ("name", "job_type", "status", "trial", "evaluator")}
    return shown | {"prompts": sum(job.prompts for job in submission.jobs)}


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}", error=True)
