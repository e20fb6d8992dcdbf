"""`reviewkit run`."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.judges import JudgeName, OptionalRubric, find_rubric
from reviewkit.cli.options import (
    DatasetName,
    Estimate,
    Metrics,
    OnlyDataset,
    Pairs,
    Part,
    SampleOrAll,
    Systems,
)
from reviewkit.cli.output import AsJson, announce, answer, print_rows, say
from reviewkit.cli.sources import mode_of
from reviewkit.cli.workspace import context, open_dataset

if TYPE_CHECKING:
    from reviewkit.services.context import Context

app = typer.Typer(help="Run a judge on a sample or a dataset, and follow it.")

RunId = Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**31 - 1, help="The run's number.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay until it stops. Exits with 1 if it did not finish.")]
Budget = Annotated[int | None, typer.Option(metavar="TOKENS", help="Pause once this many are used.")]
Concurrency = Annotated[int | None, typer.Option(metavar="N", help="Calls at once, from 1 to 64.")]
REPORT_SECONDS = 5


@app.command()
def start(
    judge: JudgeName,
    dataset: DatasetName,
    rubric: OptionalRubric = None,
    sample: SampleOrAll = None,
    pairs: Pairs = False,
    part: Part = None,
    only_new: Annotated[
        bool, typer.Option("--only-new", help="Leave out the sample's scored items.")
    ] = False,
    systems: Systems = None,
    metrics: Metrics = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Ask this often, to measure noise.")] = 1,
    padding: Annotated[
        bool, typer.Option("--padding", help="Pad the answers, to probe length bias.")
    ] = False,
    concurrency: Concurrency = 8,
    token_budget: Budget = None,
    estimate: Estimate = False,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Start a run."""
    from reviewkit.domain.runs import Plan
    from reviewkit.services import judges, runs, samples

    ctx, dataset_id = open_dataset(dataset)
    plan = Plan(
        dataset_id=dataset_id,
        judge_version_id=judges.find(ctx, judge).id,
        rubric_version_id=find_rubric(ctx, dataset_id, rubric).id,
        sample_id=samples.find(ctx, dataset_id, sample).id if sample else None,
        mode=mode_of(pairs, part),
        only_new=only_new,
        purpose="padding" if padding else "judge",
    ).changed(
        systems=systems or (),
        criteria=metrics or (),
        repeats=repeats,
        concurrency=concurrency,
        token_budget=token_budget,
    )
    cost = runs.estimate(ctx, plan)
    announce(cost, str(cost), estimate, as_json)
    _report(ctx, runs.start(ctx, plan).id, as_json, wait=wait)


@app.command("list")
def list_runs(dataset: OnlyDataset = None, as_json: AsJson = False) -> None:
    """Each run's progress."""
    from reviewkit.services import datasets, runs

    ctx = context()
    found = [
        runs.get(ctx, each) for each in runs.run_ids(ctx, datasets.find(ctx, dataset).id if dataset else None)
    ]
    shown = ("id", "judge", "dataset", "sample", "status", "calls", "pending")
    print_rows([{key: getattr(run, key) for key in shown} | run.outcomes for run in found], as_json)


@app.command()
def show(run: RunId, as_json: AsJson = False) -> None:
    """One run's progress and tokens, and why it paused."""
    _report(context(), run, as_json)


@app.command("wait")
def wait_for_run(run: RunId, as_json: AsJson = False) -> None:
    """Make a run's calls, or watch if the app is making them. Exits with 1 if it did not finish."""
    _report(context(), run, as_json, wait=True)


@app.command()
def pause(run: RunId, as_json: AsJson = False) -> None:
    """Make no more calls for now."""
    from reviewkit.services import runs

    runs.pause(ctx := context(), run)
    _report(ctx, run, as_json)


@app.command()
def resume(
    run: RunId,
    token_budget: Budget = None,
    concurrency: Concurrency = None,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Carry on with a paused run."""
    from reviewkit.services import runs

    runs.resume(ctx := context(), run, token_budget=token_budget, concurrency=concurrency)
    _report(ctx, run, as_json, wait=wait)


@app.command()
def cancel(run: RunId, as_json: AsJson = False) -> None:
    """Stop for good. The ratings made so far stay."""
    from reviewkit.services import runs

    runs.cancel(ctx := context(), run)
    _report(ctx, run, as_json)


@app.command()
def retry(run: RunId, wait: Wait = False, as_json: AsJson = False) -> None:
    """Make the failed calls again."""
    from reviewkit.services import runs

    runs.retry(ctx := context(), run)
    _report(ctx, run, as_json, wait=wait)


@app.command()
def failures(run: RunId, as_json: AsJson = False) -> None:
    """The failed calls, with their replies; with --json, their prompts too."""
    from reviewkit.services import runs

    found = [vars(failure) for failure in runs.failures(context(), run, limit=None)]
    print_rows([{k: v for k, v in row.items() if as_json or k != "prompt"} for row in found], as_json)


def _report(ctx: "Context", run_id: int, as_json: bool, *, wait: bool = False) -> None:
    from reviewkit.services import runs

    if wait:
        _wait(ctx, run_id)
    run = runs.get(ctx, run_id)
    answer(run, f"{run.title} is {run.status}. {run.reason}".strip() + f"\n{run.progress}", as_json)
    if run.status == "running":
        say(f"The app makes its calls while it is up; so does `reviewkit run wait {run_id}`.", error=True)
    if wait and run.status != "done":
        raise typer.Exit(1)


def _wait(ctx: "Context", run_id: int) -> None:
    from reviewkit.db.database import Unavailable
    from reviewkit.services import runs
    from reviewkit.worker.loop import wait_for

    due = time.monotonic() + REPORT_SECONDS

    def tick() -> None:
        nonlocal due
        if time.monotonic() >= due:
            with suppress(Unavailable):  # the worker says so, and waits for it
                say(runs.get(ctx, run_id).progress, error=True)
            due = time.monotonic() + REPORT_SECONDS

    with suppress(KeyboardInterrupt):  # the report then says how to carry on
        wait_for(ctx, run_id, tick)
