"""`reviewkit metric`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reviewkit.cli.options import DatasetName, Region, option
from reviewkit.cli.output import AsJson, print_json, print_rows, say
from reviewkit.cli.workspace import context, open_dataset
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from reviewkit.domain.bedrock.checks import Finding
    from reviewkit.domain.bedrock.definition import Definition

app = typer.Typer(help="Write and check custom metrics for Bedrock jobs.")

MetricFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A definition, in the API's or the console's JSON.")
]
Automated = Annotated[Literal["retrieve", "rag", "model"], option(None, "The kind of job that will use it.")]


@app.command()
def check(
    file: MetricFile,
    job_type: Automated,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also check that it fills the variables.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find what Bedrock would refuse or misread. Exits with 1 on an error."""
    from reviewkit.domain.bedrock.checks import Finding, check_together
    from reviewkit.formats.bedrock_jobs.definitions import definitions_in, parse_json, path_text

    data = parse_json(path_text(file), file.name)
    try:
        definitions = definitions_in(data)
        findings = check_together(definitions, job_type)
    except ReviewkitError as error:
        definitions, findings = [], [Finding("error", str(error))]
    if dataset:
        from reviewkit.services.bedrock import authoring

        gaps = authoring.gaps(*open_dataset(dataset))
        findings += [finding for each in definitions for finding in gaps.findings(each)]
    report(findings, as_json)


@app.command()
def draft(
    criterion: Annotated[str, typer.Argument(help="A published or ready-made criterion.")],
    job_type: Automated,
    rubric: Annotated[str, typer.Option(metavar="NAME", help="Where to look for it.")] = "",
    console: Annotated[
        bool, typer.Option("--console", help="For the console's upload, not the API.")
    ] = False,
) -> None:
    """Print a criterion as a metric definition, to edit."""
    from reviewkit.domain.bedrock.definition import from_criterion
    from reviewkit.services.bedrock import authoring

    definition = from_criterion(
        authoring.library(context(), None, rubric).known(criterion).criterion, job_type
    )
    print_json(definition.to_console() if console else definition.to_api())


@app.command()
def preview(file: MetricFile, job_type: Automated, dataset: DatasetName) -> None:
    """Print the prompt as filled with the dataset's first answer."""
    from reviewkit.services.bedrock import authoring

    items = authoring.first_answers(*open_dataset(dataset), 1)
    if not items:
        raise ReviewkitError("This dataset has no answers yet. Import some.")
    say(_one(file).filled(items[0], job_type))


@app.command("try")
def try_metric(
    file: MetricFile,
    job_type: Automated,
    dataset: DatasetName,
    model: Annotated[str, option("MODEL", "A Bedrock model, called through Converse.", "--model")],
    region: Region = "",
    items: Annotated[int, typer.Option(help="How many answers. Each is a paid call.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Try it on a few answers, beside the experts' ratings. Nothing is stored."""
    from reviewkit.domain.judge import JudgeSpec
    from reviewkit.services.bedrock import authoring

    judge = JudgeSpec.parse({"kind": "converse", "model": model, "region": region})
    tried = authoring.try_on(*open_dataset(dataset), _one(file), job_type, judge, items)
    print_rows([vars(each) for each in tried], as_json)


@app.command()
def save(file: MetricFile, job_type: Automated) -> None:
    """Keep it in the workspace, where jobs know it as saved:NAME."""
    from reviewkit.services.bedrock import authoring

    definition = _one(file)
    authoring.save(context(), definition, job_type)
    say(f"Saved. Jobs know it as saved:{definition.name}.")


@app.command()
def guide(as_json: AsJson = False) -> None:
    """The built-in metric that isolates each symptom."""
    from reviewkit.domain.bedrock.builtins import GUIDE

    print_rows(GUIDE, as_json)


def report(findings: "Sequence[Finding]", as_json: bool) -> None:
    """Exits with 1 on an error."""
    said = {kind: [f.message for f in findings if f.severity == kind] for kind in ("error", "warning", "ok")}
    if as_json:
        print_json(
            {
                "ok": not said["error"],
                "errors": said["error"],
                "warnings": said["warning"],
                "passed": said["ok"],
            }
        )
    else:
        for finding in findings:
            say(f"{finding.severity}: {finding.message}")
        if not findings:
            say("It is ready for Bedrock.")
    if said["error"]:
        raise typer.Exit(1)


def _one(path: Path) -> "Definition":
    from reviewkit.formats.bedrock_jobs.definitions import path_text, read_definitions

    first, *others = read_definitions(path_text(path), path.name)
    if others:
        raise ReviewkitError(f"{path.name} holds {len(others) + 1} metrics. Give a file with one.")
    return first
