"""`reviewkit judge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reviewkit.cli.files import read_text
from reviewkit.cli.options import DatasetName, argument, option
from reviewkit.cli.output import AsJson, answer, print_rows
from reviewkit.cli.workspace import context, open_dataset
from reviewkit.domain.errors import NotFound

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


@app.command()
def save(
    name: Annotated[str, argument("NAME", "The judge's name.")],
    model: Annotated[str | None, option("MODEL", "The model that judges.", "--model")] = None,
    kind: Annotated[
        Literal["converse", "openai"] | None,
        typer.Option(help="By default converse, or openai with --endpoint."),
    ] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="NAME", help="From REVIEWKIT_ENDPOINTS__*.")] = None,
    region: Annotated[str | None, option("REGION", "For Bedrock.", "--region")] = None,
    prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The template for single answers.")
    ] = None,
    pair_prompt: Annotated[Path | None, typer.Option(metavar="FILE", help="The template for pairs.")] = None,
    temperature: Annotated[float | None, option("T", "0 for a new judge.")] = None,
    max_tokens: Annotated[int | None, option("N", "The longest reply. 2,000 for a new judge.")] = None,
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
        fields |= {"kind": chosen, "endpoint": "", "region": ""}
    given: dict[str, object] = {
        "model": model,
        "endpoint": endpoint,
        "region": region,
        "temperature": temperature,
        "max_tokens": max_tokens,
    }
    given |= {"prompt": prompt and read_text(prompt), "pair_prompt": pair_prompt and read_text(pair_prompt)}
    fields |= {field: value for field, value in given.items() if value is not None}
    saved = judges.save(ctx, name, JudgeSpec.parse(fields))
    said = f"Nothing changed, so it is still {saved.label}." if saved == base else f"Saved {saved.label}."
    answer(saved.summary | {"changed": saved != base}, said, as_json)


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
    answer(spec, spec.pair_prompt if pairs else spec.prompt, as_json)


@app.command("try")
def try_judge(
    judge: JudgeName,
    dataset: DatasetName,
    rubric: OptionalRubric = None,
    metric: Annotated[str | None, option("NAME", "The criterion. By default the first.")] = None,
    item: Annotated[str, typer.Option(metavar="ID", help="The item. By default the first.")] = "",
    prompt_only: Annotated[
        bool, typer.Option("--prompt-only", help="Print the prompt; call nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Judge one item, and store nothing."""
    from reviewkit.services import judges, run_plans

    ctx, dataset_id = open_dataset(dataset)
    spec, criteria = judges.find(ctx, judge).runnable(), find_rubric(ctx, dataset_id, rubric).criteria
    named = (each for each in criteria if not metric or each.criterion.name.casefold() == metric.casefold())
    if (on := next(named, None)) is None:
        known = ", ".join(each.criterion.name for each in criteria)
        raise NotFound(f"The rubric has no criterion “{metric}”. It has: {known}.")
    subject = run_plans.trial_subject(ctx, dataset_id, on.criterion.mode, item)
    if prompt_only:
        prompt = judges.prompt_for(spec, on, subject)
        answer({"prompt": prompt}, prompt, as_json)
        return
    trial = judges.try_on(ctx, spec, on, subject)
    replies = [
        x.reply or "" if x.rating.outcome == "failed" else x.rating.note for x in trial.verdicts.values()
    ]
    answer(trial, "\n".join([f"Item {subject.item.id}. {trial.said}", *replies]), as_json)


def find_rubric(ctx: "Context", dataset_id: int, name: str | None) -> "RubricVersion":
    from reviewkit.services import measures, rubrics

    if name:
        return rubrics.find(ctx, name)
    rated = measures.list_measures(ctx, dataset_id)
    return rated[0].version if rated else rubrics.starter(ctx)
