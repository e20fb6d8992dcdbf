"""`reviewkit judge`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.output import AsJson, print_json, print_rows, say
from reviewkit.cli.workspace import DatasetName, context
from reviewkit.domain.errors import NotFound, ReviewkitError

if TYPE_CHECKING:
    from reviewkit.services.context import Context
    from reviewkit.services.rubrics import RubricVersion

app = typer.Typer(help="Write, version and try judges.")

JudgeName = Annotated[
    str, typer.Argument(metavar="JUDGE", help="A name for its newest version, 'NAME v2', or 'baseline'.")
]
OptionalRubric = Annotated[
    str | None,
    typer.Option("--rubric", metavar="NAME", help="By default the dataset's, or else the starter rubric."),
]


class Kind(StrEnum):
    converse = "converse"
    openai = "openai"


@app.command()
def save(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    model: Annotated[str | None, typer.Option(metavar="ID")] = None,
    kind: Annotated[Kind | None, typer.Option(help="By default converse, or openai with --endpoint.")] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="NAME", help="From REVIEWKIT_ENDPOINTS__*.")] = None,
    region: Annotated[str | None, typer.Option(metavar="NAME", help="For Bedrock.")] = None,
    prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The template for single answers.")
    ] = None,
    pair_prompt: Annotated[Path | None, typer.Option(metavar="FILE", help="The template for pairs.")] = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Make a judge, or its next version. What you leave out stays as it was."""
    from reviewkit.domain.judge import JudgeSpec
    from reviewkit.services import judges

    ctx = context()
    base = next((each for each in judges.list_versions(ctx) if each.name == name.strip()), None)
    fields = dict(base.runnable()) if base else {"kind": "converse"}
    chosen = kind or (endpoint and "openai") or (region and "converse")
    if chosen and chosen != fields["kind"]:
        fields |= {"kind": str(chosen), "endpoint": "", "region": ""}
    given: dict[str, object] = {
        "model": model,
        "endpoint": endpoint,
        "region": region,
        "temperature": temperature,
        "max_tokens": max_tokens,
    }
    given |= {"prompt": prompt and _text(prompt), "pair_prompt": pair_prompt and _text(pair_prompt)}
    fields |= {field: value for field, value in given.items() if value is not None}
    saved = judges.save(ctx, name, JudgeSpec.parse(fields))
    if as_json:
        print_json(saved.summary | {"changed": saved != base})
    else:
        say(f"Nothing changed, so it is still {saved.label}." if saved == base else f"Saved {saved.label}.")


@app.command("list")
def list_judges(as_json: AsJson = False) -> None:
    """Every version of every judge."""
    from reviewkit.services import judges

    print_rows([version.summary for version in judges.list_versions(context())], as_json)


@app.command()
def show(
    judge: JudgeName,
    pairs: Annotated[bool, typer.Option("--pairs", help="The template for pairs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a judge's prompt template, to edit and save again; with --json, its whole definition."""
    from reviewkit.services import judges

    spec = judges.find(context(), judge).runnable()
    if as_json:
        print_json(spec)
    else:
        say(spec.pair_prompt if pairs else spec.prompt)


@app.command("try")
def try_judge(
    judge: JudgeName,
    dataset: DatasetName,
    rubric: OptionalRubric = None,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="By default the first.")] = None,
    item: Annotated[str, typer.Option(metavar="ID", help="By default the first.")] = "",
    prompt_only: Annotated[
        bool, typer.Option("--prompt-only", help="Print the prompt; call nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Judge one item, and store nothing."""
    from reviewkit.services import datasets, judges, run_plans

    ctx = context()
    spec, dataset_id = judges.find(ctx, judge).runnable(), datasets.find(ctx, dataset).id
    criteria = find_rubric(ctx, dataset_id, rubric).criteria
    named = (
        each for each in criteria if not criterion or each.criterion.name.casefold() == criterion.casefold()
    )
    if (on := next(named, None)) is None:
        known = ", ".join(each.criterion.name for each in criteria)
        raise NotFound(f"The rubric has no criterion “{criterion}”. It has: {known}.")
    subject = run_plans.trial_subject(ctx, dataset_id, on.criterion.mode, item)
    if prompt_only:
        prompt = judges.prompt_for(spec, on, subject)
        return print_json({"prompt": prompt}) if as_json else say(prompt)
    trial = judges.try_on(ctx, spec, on, subject)
    if as_json:
        return print_json(trial)
    say(f"Item {subject.item.id}. {trial.said}")
    for verdict in trial.verdicts.values():
        say(verdict.reply or "" if verdict.rating.outcome == "failed" else verdict.rating.note)
    return None


def find_rubric(ctx: "Context", dataset_id: int, name: str | None) -> "RubricVersion":
    from reviewkit.services import measures, rubrics

    if name:
        return rubrics.find(ctx, name)
    rated = measures.list_measures(ctx, dataset_id)
    return rated[0].version if rated else rubrics.starter(ctx)


def _text(path: Path) -> str:
    from reviewkit.formats.batch import File

    try:
        return File.open(path).data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ReviewkitError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
