"""Taking in a job that was made elsewhere, by its ARN or from its output files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection

from reviewkit.db import tables as t
from reviewkit.domain.bedrock import builtins, human
from reviewkit.domain.bedrock.definition import Definition, JobType
from reviewkit.domain.bedrock.metrics import Metric
from reviewkit.domain.bedrock.requests import Request, evaluation, new_name
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Criterion
from reviewkit.domain.scale import PASS_FAIL, Scale, preference_scale
from reviewkit.formats.batch import File
from reviewkit.formats.bedrock_jobs.manifest import digest
from reviewkit.formats.bedrock_jobs.results import Output, read_output
from reviewkit.services.bedrock.importing import store_output
from reviewkit.services.bedrock.places import with_criteria
from reviewkit.services.bedrock.resolving import Library, apart
from reviewkit.services.bedrock.submissions import Submission, dump, load_submissions
from reviewkit.services.context import Context, add, audit, needs
from reviewkit.services.imports import MAX_NAME, ensure_dataset

_ARN = re.compile(r"arn:aws(?:-[a-z-]+)?:bedrock:([a-z0-9-]+):\d{12}:evaluation-job/[a-z0-9]{12}")
_OWN = t.bedrock_submission.c


@needs(Permission.EDIT)
def attach_arn(ctx: Context, dataset: str, arn: str) -> Submission:
    """`advance` then follows the job like any other. A dataset that is new takes the job's questions."""
    from reviewkit.providers.bedrock_jobs import Aws

    if not (match := _ARN.fullmatch(arn := arn.strip())):
        raise ReviewkitError(
            "A job’s ARN looks like arn:aws:bedrock:REGION:ACCOUNT:evaluation-job/ and 12 characters."
        )
    job = Aws(match[1]).describe(arn)
    config = evaluation(job)
    custom = config.get("customMetricConfig", {})
    judges = [part["evaluatorModelConfig"] for part in (config, custom) if "evaluatorModelConfig" in part]
    names = [name for each in config["datasetMetricConfigs"] for name in each["metricNames"]]
    definitions = [Definition.parse(each) for each in custom.get("customMetrics", ())]
    methods = {each["name"]: each["ratingMethod"] for each in config.get("customMetrics", ())}
    if not judges and not methods:
        raise ReviewkitError(
            "That job has neither an evaluator model nor workers. Only such jobs can be attached."
        )
    with ctx.db.write() as conn:
        dataset_id = _dataset(conn, dataset)
        known = _OWN.id.in_(
            t.bedrock_job.select().with_only_columns(t.bedrock_job.c.submission_id).filter_by(arn=arn)
        )
        if earlier := load_submissions(conn, _OWN.dataset_id == dataset_id, known):
            return earlier[0]
        submission_id = _add(
            conn,
            ctx,
            _metrics(Library.load(conn, dataset_id), names, definitions, methods),
            dataset_id=dataset_id,
            name=new_name(job["jobName"]),
            job_type=_job_type(job),
            region=match[1],
            evaluator=_evaluator(judge["bedrockEvaluatorModels"][0]["modelIdentifier"] for judge in judges),
            fingerprint=arn,
        )
        request = {key: job[key] for key in ("jobName", "outputDataConfig")}
        values = {"name": job["jobName"], "status": "running", "arn": arn, "request": request}
        add(conn, t.bedrock_job, submission_id=submission_id, systems=[], **values)
        return load_submissions(conn, _OWN.id == submission_id)[0]


@needs(Permission.EDIT)
def attach_files(
    ctx: Context, dataset: str, files: Sequence[File], definitions: Sequence[Definition] = ()
) -> Submission:
    """Output files lack a custom metric's levels, so it needs a definition or a criterion's name."""
    output = read_output(files)
    with ctx.db.write() as conn:
        dataset_id = _dataset(conn, dataset)
        contents = sorted(blake2b(file.data).hexdigest() for file in files)
        fingerprint = digest([contents, [definition.to_api() for definition in definitions]])
        if earlier := load_submissions(conn, _OWN.dataset_id == dataset_id, _OWN.fingerprint == fingerprint):
            return earlier[0]
        return store_attached(
            conn, ctx, dataset_id, output, definitions, name=new_name("attached"), fingerprint=fingerprint
        )


def store_attached(
    conn: Connection,
    ctx: Context,
    dataset_id: int,
    output: Output,
    definitions: Sequence[Definition],
    *,
    name: str,
    fingerprint: str,
) -> Submission:
    results: dict[str, set[Any]] = {}
    for result in output.results:
        for score in result.scores:
            results.setdefault(score.metric, set()).add(score.result)
    if not results:
        raise ReviewkitError(
            "These files hold no scores. Take the job’s files whose names end in _output.jsonl."
        )
    if len(output.job_types) != 1:
        raise ReviewkitError("These files come from jobs of different types. Attach one job at a time.")
    if unused := [each.name for each in definitions if each.name not in results]:
        raise ReviewkitError(f"The files have no metric called {unused[0]}. They have: {', '.join(results)}.")
    library = Library.load(conn, dataset_id)
    metrics = _metrics(library, results, definitions, output.methods)
    submission_id = _add(
        conn,
        ctx,
        [_guessed(library, metric, results[metric.name]) for metric in metrics],
        dataset_id=dataset_id,
        name=name,
        job_type=min(output.job_types),
        region="",
        evaluator=_evaluator(output.evaluators),
        fingerprint=fingerprint,
    )
    job = {"name": name, "status": "importing", "ending": "Completed"}
    store_output(conn, ctx, add(conn, t.bedrock_job, submission_id=submission_id, systems=[], **job), output)
    [submission] = load_submissions(conn, _OWN.id == submission_id)
    if submission.status == "failed":
        raise ReviewkitError(f"{submission.jobs[0].message} Choose another, or name a new one.")
    return submission


def _dataset(conn: Connection, name: str) -> int:
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise ReviewkitError(f"Give the dataset a name of up to {MAX_NAME} characters.")
    return ensure_dataset(conn, name.strip())


def _add(conn: Connection, ctx: Context, metrics: Sequence[Metric], **values: Any) -> int:
    audit(conn, ctx, "bedrock.attach", values["name"])
    stored = dump(with_criteria(conn, ctx, apart(metrics)))
    return add(conn, t.bedrock_submission, metrics=stored, author_id=ctx.person_id, **values)


def _metrics(
    library: Library, names: Iterable[str], definitions: Sequence[Definition], methods: Mapping[str, str]
) -> list[Metric]:
    defined = {definition.name: definition for definition in definitions}

    def metric(name: str) -> Metric:
        if name in methods:
            return _for_workers(library, name, methods[name])
        if name in builtins.CRITERIA:
            return library.builtin(name)
        if name in defined:
            return library.custom(defined[name])
        return Metric(name=name, criterion=Criterion.parse({"name": name, "scale": Scale.of([0, 1])}))

    return [metric(name) for name in dict.fromkeys(names)]


def _for_workers(library: Library, name: str, method: str) -> Metric:
    if method not in human.METHODS:
        raise ReviewkitError(f"{name} uses the rating method {method}, which cannot be read.")
    if (named := library.named(name)) and named.rubric and human.fits(named.criterion, method):
        return named.changed(name=name, method=method)
    mode, levels, *_ = human.METHODS[method]
    single = PASS_FAIL if levels == 2 else Scale.of(range(1, 6))
    scale = preference_scale(strength=levels == 5) if mode == "pair" else single
    return Metric(
        name=name, criterion=Criterion.parse({"name": name, "scale": scale, "mode": mode}), method=method
    )


def _guessed(library: Library, metric: Metric, results: set[Any]) -> Metric:
    """With no definition, a metric goes on its namesake criterion only if each score is a level of it."""
    if metric.definition or metric.method or metric.criterion.builtin or metric.rubric:
        return metric
    if words := sorted(result for result in results if isinstance(result, str)):
        levels = [
            {"value": n, "label": word}
            for n, word in enumerate(words if len(words) > 1 else [*words, "(other)"])
        ]
        scale = Scale.parse({"kind": "labels", "levels": levels})
        return metric.unlinked(scale=scale)
    named = library.named(metric.name)
    if named and named.rubric and named.criterion.mode == "single":
        ratings = named.ratings(list(results - {None})).values()
        if all(rating.value in named.criterion.scale.values for rating in ratings):
            return named.changed(name=metric.name)
    return metric


def _job_type(job: Request) -> JobType:
    if "human" in job["evaluationConfig"]:
        return "human"
    if "ragConfigs" not in job["inferenceConfig"]:
        return "model"
    [source] = job["inferenceConfig"]["ragConfigs"][0].values()
    return "rag" if any("Generate" in key for key in source) else "retrieve"


def _evaluator(models: Iterable[str]) -> str:
    return " + ".join(sorted({model.rpartition("/")[2] for model in models}))
