"""`reviewkit agent`."""

from pathlib import Path
from typing import Annotated

import typer

from reviewkit.cli.files import read_files, read_text
from reviewkit.cli.options import DatasetName, Region, SampleOrAll, argument, option, shared_options
from reviewkit.cli.output import AsJson, print_json, print_rows, say
from reviewkit.cli.workspace import context, open_dataset
from reviewkit.domain.errors import NotFound, ReviewkitError

app = typer.Typer(help="Import an agent's traces, check its tool calls, and score it in AgentCore.")

MISSES_SHOWN = 20
CriterionName = Annotated[str, typer.Argument(metavar="CRITERION", help="Published; or 'RUBRIC: CRITERION'.")]
Instructions = Annotated[Path | None, typer.Option(metavar="FILE", help="The judge's instructions.")]
ModelId = Annotated[str, option("MODEL", "The Bedrock model that judges.", "--model")]
Evaluators = Annotated[list[str], option("NAME", "Yours, or a built-in one. Repeatable.", "--evaluator")]
ConfigurationName = Annotated[str, argument("NAME", "An online configuration's name or id.")]
Window = Annotated[
    tuple[str, str], typer.Option(metavar="START END", help="ISO dates or times; UTC by default.")
]


def _traffic(
    name: Annotated[str, argument("NAME", "What to call it in AWS.")],
    evaluators: Evaluators,
    service: Annotated[str, option("NAME", "The agent's service name, as in my_agent.DEFAULT.")],
    log_groups: Annotated[list[str], option("NAME", "Where its spans are. Repeatable.", "--log-group")],
    region: Region = "",
) -> dict[str, object]:
    return {
        "name": name,
        "evaluators": evaluators,
        "service": service,
        "log_groups": log_groups,
        "region": region,
    }


with_traffic = shared_options(_traffic, "source")


@app.command("import")
def import_traces(
    files: Annotated[list[Path], argument("FILE...", "JSON or JSONL files.")], dataset: DatasetName
) -> None:
    """Import InvokeAgent traces or AgentCore spans, keeping the spans for `score`."""
    from reviewkit.formats.batch import ReadOptions
    from reviewkit.services.agents import traces

    batch = read_files(files, ReadOptions()).check()
    say("\n".join([str(traces.store(context(), batch, dataset)), *batch.notes]))


@app.command()
def show(
    dataset: DatasetName,
    conversation: Annotated[str | None, argument("SESSION", "A conversation's id.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the conversations, or print one step by step."""
    from reviewkit.domain.trajectory import step_text
    from reviewkit.services.agents import traces

    ctx, dataset_id = open_dataset(dataset)
    found = traces.conversations(ctx, dataset_id)
    if conversation is None:
        print_rows(found.rename(columns={"group": "conversation"}).to_dict("records"), as_json)
        return
    if not (ids := found.index[found["group"] == conversation].tolist()):
        raise NotFound(f"This dataset has no conversation “{conversation}”. Leave it out to list them.")
    turns = traces.turns(ctx, ids)
    if as_json:
        print_json(turns)
        return
    for item in turns:
        [response] = item.responses
        said = [f"{turn['role'].capitalize()}: {turn['text']}" for turn in item.history]
        steps = [f"Tool: {step_text(call)}" for call in response.tool_calls]
        say("\n\n".join([*said, f"User: {item.prompt or ''}", *steps, f"Assistant: {response.text or ''}\n"]))


@app.command()
def expect(
    file: Annotated[Path, argument("FILE", "A table of what is expected.")], dataset: DatasetName
) -> None:
    """Store expected_tools and assertions from a file, by item_id, question or session_id."""
    from reviewkit.formats.batch import File
    from reviewkit.formats.cells import count
    from reviewkit.services.agents import trajectories

    stored = trajectories.expect(*open_dataset(dataset), File.open(file))
    say(f"Stored {count(stored, 'row')}.")


@app.command()
def trajectory(
    dataset: DatasetName,
    field: Annotated[str, typer.Option(help="The metadata field that lists the tools.")] = "expected_tools",
    as_json: AsJson = False,
) -> None:
    """Match the tools called against those expected: exact order, in order and any order."""
    from reviewkit.reports.agents import trajectory_finding, trajectory_rows
    from reviewkit.services.agents import trajectories

    found = trajectories.matches(*open_dataset(dataset), field)
    if not found.rates:
        raise ReviewkitError(
            f"No item has the field “{field}”. Give the tools with `reviewkit agent expect`."
        )
    if as_json:
        print_json(
            {
                "systems": found.rates,
                "unchecked": found.unchecked,
                "items": trajectory_rows(found.trajectories),
            }
        )
        return
    say("\n".join(trajectory_finding(system, rates) for system, rates in found.rates.items()))
    print_rows([{"system": s, **{k: x.text(".0%") for k, x in r.items()}} for s, r in found.rates.items()])
    misses = [each for each in found.trajectories if not each.exact]
    say(f"Turns with no expected tools: {found.unchecked:,}. Not exact: {len(misses):,}.")
    if misses:
        print_rows(trajectory_rows(misses[:MISSES_SHOWN]))
    if len(misses) > MISSES_SHOWN:
        say(f"These are the first {MISSES_SHOWN}. --json gives them all.")


@app.command()
def evaluators(region: Region = "", as_json: AsJson = False) -> None:
    """List the evaluators in AgentCore."""
    from reviewkit.reports.agents import evaluator_rows
    from reviewkit.services.agents.evaluators import list_evaluators

    print_rows(evaluator_rows(list_evaluators(context(), region)), as_json)


@app.command()
def create(
    criterion: CriterionName,
    *,
    model: ModelId = "",
    lambda_arn: Annotated[
        str, typer.Option(metavar="ARN", help="Score with your own function instead.")
    ] = "",
    name: Annotated[str, option("NAME", "By default made from the criterion's.", "--name")] = "",
    instructions: Instructions = None,
    ground_truth: Annotated[
        bool, typer.Option("--ground-truth", help="Show the judge the references.")
    ] = False,
    check: Annotated[bool, typer.Option("--check", help="Only check it and print the request.")] = False,
    region: Region = "",
) -> None:
    """Create an AgentCore evaluator from a criterion. Exits with 1 if the check finds an error."""
    from reviewkit.domain.agentcore import Draft
    from reviewkit.domain.bedrock.checks import errors
    from reviewkit.services.agents import evaluators

    ctx = context()
    draft = Draft.of(evaluators.find_criterion(ctx, criterion).criterion, ground_truth=ground_truth)
    text = read_text(instructions) if instructions else draft.instructions
    draft = draft.changed(name=name or draft.name, instructions=text, model=model, lambda_arn=lambda_arn)
    for finding in (findings := draft.check()):
        say(f"{finding.severity.capitalize()}: {finding.message}", error=True)
    if errors(findings):
        raise typer.Exit(1)
    if check:
        print_json(draft.request())
    else:
        say(f"Created {evaluators.create(ctx, draft, region)}.")


@app.command()
def change(
    evaluator: Annotated[str, argument("EVALUATOR", "Its name or id.")],
    instructions: Instructions = None,
    model: ModelId = "",
    region: Region = "",
) -> None:
    """Change an evaluator's instructions or model. A locked one is cloned."""
    from reviewkit.reports.agents import changed
    from reviewkit.services.agents import evaluators

    text = read_text(instructions) if instructions else ""
    say(changed(*evaluators.change(context(), evaluator, region, instructions=text, model=model)))


@app.command()
def score(
    criterion: CriterionName,
    *,
    dataset: DatasetName,
    evaluator: Annotated[str, typer.Option(metavar="NAME", help="Yours, or as Builtin.GoalSuccessRate.")],
    sample: SampleOrAll = None,
    level: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=LEVEL", help="What a score of its own means. Repeatable."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Make the calls. Without it, they are only counted.")
    ] = False,
    region: Region = "",
) -> None:
    """Score stored spans in AgentCore, as a judge that Agreement compares with your experts."""
    from reviewkit.services import samples
    from reviewkit.services.agents import evaluators, planning, reading, scoring

    ctx, dataset_id = open_dataset(dataset)
    on = evaluators.find_criterion(ctx, criterion)
    sample_id = samples.find(ctx, dataset_id, sample).id if sample else None
    plan = planning.plan(
        ctx, planning.Request(dataset_id, on, evaluator, sample_id, reading.pairs(level or []), region)
    )
    say(str(plan))
    if plan.calls or not plan.done:
        say(str(scoring.score(ctx, plan)) if yes else "Nothing was sent. Add --yes to make the calls.")


@app.command()
@with_traffic
def batches(
    source: dict[str, object],
    before: Window,
    after: Window,
) -> None:
    """Start a batch evaluation for each of two time windows."""
    from reviewkit.services.agents import traffic

    names = traffic.start_batches(
        context(), traffic.Windows.parse(source | {"before": before, "after": after})
    )
    say(f"Started both. Follow them with: reviewkit agent compare {' '.join(names)}")


@app.command()
def compare(
    before: Annotated[str, argument("BEFORE", "A batch's name or id.")],
    after: Annotated[str, argument("AFTER", "The batch to compare with it.")],
    region: Region = "",
    as_json: AsJson = False,
) -> None:
    """Put the averages of two batch evaluations side by side."""
    from reviewkit.reports.agents import TWO_AVERAGES, batch_notes, batch_rows
    from reviewkit.services.agents import traffic

    ctx = context()
    first, second = (traffic.find_batch(ctx, name, region) for name in (before, after))
    if as_json:
        print_json(
            {"before": first, "after": second, "evaluators": batch_rows(first, second), "note": TWO_AVERAGES}
        )
        return
    say("\n".join(batch_notes(first, second)))
    print_rows(batch_rows(first, second))
    say(TWO_AVERAGES)


@app.command()
@with_traffic
def online(
    source: dict[str, object],
    role_arn: Annotated[str, typer.Option(metavar="ARN", help="The role that AgentCore assumes.")],
    percent: Annotated[float, typer.Option(help="The share of conversations to score.")] = 10,
    off: Annotated[bool, typer.Option("--off", help="Create it without turning it on.")] = False,
) -> None:
    """Score a share of live traffic. Evaluators that need ground truth are refused."""
    from reviewkit.services.agents import traffic

    settings = {"role_arn": role_arn, "percent": percent, "enabled": not off}
    say(traffic.create_online(context(), traffic.Online.parse(source | settings)))


@app.command()
def configurations(region: Region = "", as_json: AsJson = False) -> None:
    """List the online configurations, and whether each is on."""
    from reviewkit.services.agents import traffic

    print_rows([vars(each) for each in traffic.list_configurations(context(), region)], as_json)


@app.command()
def turn_off(name: ConfigurationName, region: Region = "") -> None:
    """Stop scoring live traffic, and paying for it."""
    from reviewkit.services.agents import traffic

    say(traffic.turn(context(), name, region, on=False))


@app.command()
def turn_on(name: ConfigurationName, region: Region = "") -> None:
    """Start an online configuration that is off."""
    from reviewkit.services.agents import traffic

    say(traffic.turn(context(), name, region, on=True))
