"""`reviewkit results`."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.options import DatasetName, Metric, RatingsPerItem, Samples, Where
from reviewkit.cli.output import AsJson, answer, print_frame, print_json, print_rows, say
from reviewkit.cli.sources import from_workspace
from reviewkit.cli.workspace import open_dataset
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from reviewkit.services.context import Context
    from reviewkit.services.results.scores import ScoredRun

app = typer.Typer(help="Read, compare and correct judges' scores.")

RunId = Annotated[int | None, typer.Option("--run", metavar="N", help="By default the dataset's newest.")]
System = Annotated[str | None, typer.Option(metavar="NAME", help="Only this system.")]


@app.command("list")
def list_runs(dataset: DatasetName, as_json: AsJson = False) -> None:
    """The runs and jobs that have scores, imported ones too."""
    from reviewkit.services.results import scores

    runs = scores.list_runs(*open_dataset(dataset))
    print_rows([_about(run) for run in runs], as_json)


@app.command()
def show(dataset: DatasetName, run_id: RunId = None, as_json: AsJson = False) -> None:
    """Each system's mean, pass rate and missing scores on each metric."""
    from reviewkit.reports import results as report
    from reviewkit.services.results import scores

    ctx, run = _find(dataset, run_id)
    results = scores.summarise(ctx, run)
    if as_json:
        print_json({**_about(run), "metrics": results, "warnings": run.cautions})
        return
    findings = [report.finding(run.judge, each) for each in results.values()]
    say("\n\n".join([run.label, *run.cautions, *findings]))
    print_frame(report.summary_table(results.values()))


@app.command()
def items(
    dataset: DatasetName,
    run_id: RunId = None,
    metric: Metric = None,
    system: System = None,
    score: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Only this bar of the histogram.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="The most to show. By default 50, or all with --json.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Each item's score and explanation, the worst first."""
    from reviewkit.services.results import scores

    ctx, run = _find(dataset, run_id)
    name = _metric(run, metric)
    found = scores.items(ctx, run, name, system, score)
    rows = scores.explained(ctx, run, name, found.iloc[: limit or (None if as_json else 50)])
    print_rows(rows.astype(object).where(rows.notna(), None).to_dict("records"), as_json)
    if len(rows) < len(found):
        say(f"These are the first {len(rows):,} of {len(found):,}. --limit shows more.", error=True)


@app.command()
def trend(
    dataset: DatasetName,
    run_id: RunId = None,
    metric: Metric = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="For labels: follow this one's share.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """One metric of a run, across the dataset's latest runs on it."""
    from reviewkit.reports import results as report
    from reviewkit.services.results import scores

    ctx, run = _find(dataset, run_id)
    points = scores.trend(ctx, run, _metric(run, metric), label)
    if as_json:
        print_json(points)
    else:
        print_frame(report.trend_table(points, report.SHARE if label else report.MEAN))


@app.command()
def compare(
    dataset: DatasetName,
    run_ids: Annotated[
        list[int] | None, typer.Option("--run", metavar="N", help="One for both sides, or two.")
    ] = None,
    systems: Annotated[
        list[str] | None, typer.Option("--system", metavar="NAME", help="One for both sides, or two.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Two runs, or two systems of one run, on the same questions."""
    from reviewkit.reports import results as report
    from reviewkit.services.results import comparing, scores

    ctx, one = _find(dataset, run_ids[0] if run_ids else None)
    other = scores.find(ctx, one.dataset_id, run_ids[-1]) if run_ids else one
    names = systems or list(dict.fromkeys([*scores.systems(ctx, one), *scores.systems(ctx, other)]))
    unclear = (
        not systems and one.id != other.id and len(scores.systems(ctx, one) + scores.systems(ctx, other)) > 2
    )
    if unclear or len(names) > 2 or len(run_ids or ()) > 2:
        raise ReviewkitError(
            f"Give --run and --system once or twice each. The systems are: {', '.join(names)}."
        )
    first, second = comparing.Side(one, names[0]), comparing.Side(other, names[-1])
    found = comparing.compare(ctx, first, second)
    if as_json:
        print_json({"first": first.label, "second": second.label, **vars(found)})
        return
    say("\n".join([report.comparison_finding(first.label, second.label, found.differences), *found.warnings]))
    print_frame(report.comparison_table(found.differences))


@app.command()
def faults(
    dataset: DatasetName, run_id: RunId = None, system: System = None, as_json: AsJson = False
) -> None:
    """Sort wrong answers into retrieval faults and generation faults."""
    from reviewkit.reports import results as report
    from reviewkit.services.results import scores
    from reviewkit.services.results.faults import sort_faults

    ctx, run = _find(dataset, run_id)
    listed = {}
    for name in [system] if system else scores.systems(ctx, run):
        found, sources = sort_faults(ctx, run, name)
        ids = {
            kind: sources[0].scores.loc[some, "question"].tolist() for kind, some in found.subjects.items()
        }
        about = {key: value for key, value in vars(found).items() if key != "subjects"}
        listed[name] = about | {"items": ids}
        if not as_json:
            say("\n".join([report.faults_finding(name, found), *found.missing]))
            print_frame(report.faults_table(found))
    if as_json:
        print_json({"systems": listed})


@app.command()
def corrected(
    dataset: DatasetName,
    metric: Metric = None,
    samples: Samples = None,
    where: Where = None,
    between: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="Two systems: B minus A.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """What the experts would have said of every answer."""
    from reviewkit.reports import results as report
    from reviewkit.services.results.corrected import difference, estimate

    ctx, selection, notes = from_workspace(dataset, metric, samples, where, "single")
    found, scale = estimate(ctx, selection), selection.measure.criterion.scale
    gap = between and difference(ctx, selection, *between)
    if as_json:
        print_json({"metric": selection.measure.name, **vars(found), "difference": gap, "notes": notes})
    else:
        say("\n".join([*notes, report.corrected_finding(selection.measure.name, scale, found)]))
        if found.overall.mean.value is not None:
            print_frame(report.corrected_table(found.systems))
        if between and gap:
            say(report.gap_finding(*between, gap, scale))


@app.command()
def plan(
    dataset: DatasetName,
    margin: Annotated[float, typer.Option(metavar="X", help="Half the width of the wanted interval.")],
    pass_rate: Annotated[
        bool, typer.Option("--pass-rate", help="Of the pass rate, not of the mean.")
    ] = False,
    metric: Metric = None,
    samples: Samples = None,
    reviewer: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Start the round for these. Repeatable.")
    ] = None,
    ratings_per_item: RatingsPerItem = 1,
    as_json: AsJson = False,
) -> None:
    """The ratings that a corrected score of this precision takes."""
    from reviewkit.reports.results import plan_finding
    from reviewkit.services import people, rounds
    from reviewkit.services.results.corrected import estimate, needed, rate_more

    ctx, selection, _ = from_workspace(dataset, metric, samples, None, "single")
    found = estimate(ctx, selection)
    total, rated, started = needed(found, margin, pass_rate=pass_rate), found.overall.mean.n or 0, None
    if reviewer and total > rated:
        ids = [people.find_reviewer(ctx, name).id for name in reviewer]
        round_plan = rounds.Plan(selection.measure.version.id, ids, ratings_per_item)
        started = rate_more(ctx, selection, total, round_plan)
    said = plan_finding(total, rated) + (f" Started “{started.name}”." if started else "")
    answer({"rated": rated, "needed": total, "round": started}, said, as_json)


def _find(dataset: str, run_id: int | None) -> "tuple[Context, ScoredRun]":
    from reviewkit.services.results import scores

    ctx, dataset_id = open_dataset(dataset)
    return ctx, scores.find(ctx, dataset_id, run_id)


def _metric(run: "ScoredRun", name: str | None) -> str:
    if name is None and len(run.metrics) > 1:
        raise ReviewkitError(
            f"Run {run.id} has several metrics. Choose one with --metric: {', '.join(run.metrics)}."
        )
    return name or next(iter(run.metrics))


def _about(run: "ScoredRun") -> dict[str, object]:
    return {
        "run": run.id,
        "judge": run.judge,
        "on": run.source,
        "metrics": list(run.metrics),
        "status": run.status,
        "trial": run.trial,
        "started": f"{run.created_at:%Y-%m-%d %H:%M} UTC",
    }
