"""The options that `reviewkit bedrock plan` and `submit` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from reviewkit.cli.options import DatasetName, SampleOrAll, Systems, option, shared_options
from reviewkit.cli.workspace import open_dataset

if TYPE_CHECKING:
    from reviewkit.domain.bedrock.definition import Definition
    from reviewkit.services.bedrock.planning import Plan


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return option(metavar, text, *names, panel=panel)


_AWS, _BASE, _HUMAN = "AWS (by default as in your last job)", "Knowledge base", "Human jobs"
JobRegion = Annotated[
    str, _option(_AWS, "REGION", "Failing that, the Region of your AWS configuration.", "--region")
]
RoleArn = Annotated[str, _option(_AWS, "ARN", "The role that Bedrock runs the job as.")]
S3Uri = Annotated[str, _option(_AWS, "URI", "A folder for the job's input and output.")]
FlowDefinition = Annotated[str, _option(_HUMAN, "ARN", "An existing flow definition.")]
WorkTeam = Annotated[str, _option(_HUMAN, "ARN", "Or a work team, for which a flow definition is made.")]


def _plan(
    *,
    dataset: DatasetName,
    job_type: Annotated[Literal["retrieve", "rag", "model", "human"], option(None, "The kind of job.")],
    metric: Annotated[
        list[str],
        typer.Option(
            metavar="NAME_OR_FILE", help="Builtin.NAME, a criterion, saved:NAME or a JSON file. Repeatable."
        ),
    ],
    rubric: Annotated[str, typer.Option(metavar="NAME", help="Where to look for criteria.")] = "",
    systems: Systems = None,
    sample: SampleOrAll = None,
    leave_out: Annotated[
        bool, typer.Option("--leave-out", help="Go on without rows that Bedrock cannot take.")
    ] = False,
    name: Annotated[str, typer.Option(help="Starts the job's name. `rerun` knows it.")] = "",
    trial: Annotated[
        bool, typer.Option("--trial", help="Needs no approval, and is marked as a trial.")
    ] = False,
    evaluator: Annotated[str, _option(_AWS, "MODEL", "The model that judges.")] = "",
    role_arn: RoleArn = "",
    s3_uri: S3Uri = "",
    region: JobRegion = "",
    knowledge_base: Annotated[str, _option(_BASE, "ID", "Query it, in place of the dataset's answers.")] = "",
    results: Annotated[int | None, _option(_BASE, "N", "How many passages to retrieve.")] = None,
    search_type: Annotated[str, _option(_BASE, "TYPE", "HYBRID or SEMANTIC.")] = "",
    where: Annotated[str, _option(_BASE, "JSON", "A filter on the passages' metadata.", "--filter")] = "",
    generator: Annotated[str, _option(_BASE, "MODEL", "The model that answers.")] = "",
    temperature: Annotated[float | None, _option(_BASE, "T", "The generator's.")] = None,
    top_p: Annotated[float | None, _option(_BASE, "P", "In place of a temperature.")] = None,
    prompt_template: Annotated[Path | None, _option(_BASE, "FILE", "With $search_results$ in it.")] = None,
    guardrail: Annotated[str, _option(_BASE, "ID:VERSION", "Applied to the answers.")] = "",
    new_system: Annotated[str, _option(_BASE, "NAME", "The system that its answers come back as.")] = "",
    flow_definition: FlowDefinition = "",
    work_team: WorkTeam = "",
    workers: Annotated[
        int | None, _option(_HUMAN, "N", "Per prompt, from 1 to 3. Needs --work-team.")
    ] = None,
    rating_method: Annotated[
        str, _option(_HUMAN, "METHOD", "By default the one that fits the criterion.")
    ] = "",
) -> "Plan":
    from reviewkit.domain.bedrock.spec import Spec, given
    from reviewkit.formats.bedrock_jobs.definitions import parse_json, path_text
    from reviewkit.services import samples
    from reviewkit.services.bedrock import planning, submissions

    ctx, dataset_id = open_dataset(dataset)
    base = given(
        id=knowledge_base,
        results=results,
        search_type=search_type.upper(),
        filter=where and parse_json(where, "The filter"),
        generator=generator,
        temperature=temperature,
        top_p=top_p,
        prompt_template=prompt_template and path_text(prompt_template),
        guardrail=guardrail,
        system=new_system,
    )
    settings = given(
        job_type=job_type,
        name=name,
        systems=systems,
        sample_id=sample and samples.find(ctx, dataset_id, sample).id,
        leave_out=leave_out,
        trial=trial,
        evaluator=evaluator,
        role_arn=role_arn,
        s3_uri=s3_uri,
        region=region,
        knowledge_base=base,
        flow_definition=flow_definition,
        work_team=work_team,
        workers=workers,
        rating_method=rating_method,
    )
    spec = Spec.parse(submissions.defaults(ctx).completing(settings))
    return planning.plan(ctx, dataset_id, spec, _metric_choices(metric), rubric)


def _metric_choices(names: Sequence[str]) -> "list[str | Definition]":
    from reviewkit.formats.bedrock_jobs.definitions import path_text, read_definitions

    choices: list[str | Definition] = []
    for name in names:
        if name.lower().endswith(".json") or (len(name) < 250 and Path(name).is_file()):
            choices += read_definitions(path_text(Path(name)), name)
        else:
            choices.append(name)
    return choices


with_plan = shared_options(_plan, "planned")
