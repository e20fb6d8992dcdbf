"""`reviewkit agreement`: how well each judge agrees with the experts, from files or from the workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.files import OptionalFiles, read_files, with_read_options
from reviewkit.cli.output import AsJson, print_json, print_table, say
from reviewkit.domain.errors import NotFound, ReviewkitError

if TYPE_CHECKING:
    import pandas as pd

    from reviewkit.domain.agreement import Agreement
    from reviewkit.domain.scale import Scale
    from reviewkit.formats.batch import ReadOptions

    Tables = dict[str, tuple[pd.DataFrame, Scale]]

DECLARE_RANDOM = "If the rated items were drawn at random, say so with --random-sample."

RandomSample = Annotated[
    bool, typer.Option("--random-sample", help="Your word that the rated items were drawn at random.")
]
Metrics = Annotated[
    list[str] | None, typer.Option("--metric", metavar="NAME", help="Only this metric. Repeatable.")
]
Dataset = Annotated[str | None, typer.Option(metavar="NAME", help="A dataset in the workspace, not a file.")]
Samples = Annotated[
    list[str] | None,
    typer.Option(
        "--sample", metavar="NAME", help="With --dataset: instead of the most rated. Repeat to pool."
    ),
]
Where = Annotated[str | None, typer.Option(metavar="FIELD=VALUE", help="With --dataset: only this slice.")]
Epsilon = Annotated[
    float, typer.Option(min=0, max=1, help="The judge's head start in the alternative annotator test.")
]


@with_read_options
def agreement(
    files: OptionalFiles = None,
    *,
    options: "ReadOptions",
    dataset: Dataset = None,
    samples: Samples = None,
    where: Where = None,
    metrics: Metrics = None,
    random_sample: RandomSample = False,
    epsilon: Epsilon = 0.2,
    as_json: AsJson = False,
) -> None:
    """Measure how well each judge agrees with the experts."""
    from reviewkit.formats.batch import ReadOptions
    from reviewkit.stats.agreement import agreement as measure

    if files and not dataset:
        if samples or where:
            raise ReviewkitError("--sample and --where choose from the workspace, so they need --dataset.")
        tables, notes = file_tables(files, options, metrics)
    elif dataset and not files:
        if options != ReadOptions() or random_sample:
            raise ReviewkitError(
                "A dataset keeps its own scales, raters and sampling. "
                "Give --random-sample and the options for reading files to `reviewkit import`."
            )
        tables, notes = _dataset_tables(dataset, metrics, samples or [], where)
    else:
        raise ReviewkitError("Give either a ratings file or --dataset NAME.")
    results = {
        metric: measure(ratings, scale, random_sample=random_sample, epsilon=epsilon)
        for metric, (ratings, scale) in tables.items()
    }
    if as_json:
        print_json({"metrics": results, "notes": notes})
        return
    for note in notes:
        say(note)
    for metric, result in results.items():
        _show(metric, result)
    if files and not random_sample and not all(result.probability_sample for result in results.values()):
        say(DECLARE_RANDOM)


def file_tables(
    files: list[Path], options: "ReadOptions", metrics: list[str] | None
) -> "tuple[Tables, list[str]]":
    """Each metric's ratings and scale, and what was assumed in reading them."""
    batch = read_files(files, options).check()
    tables = {
        str(metric): (rows, batch.scales[str(metric)])
        for table in (batch.ratings, batch.verdicts)
        for metric, rows in table.groupby("metric")
    }
    if not tables:
        raise ReviewkitError(
            "No ratings were found. A ratings file has the columns item_id,metric,rater,kind,score."
        )
    known = {metric.casefold() for metric in tables}
    if unknown := [name for name in metrics or () if name.casefold() not in known]:
        raise NotFound(f"There are no ratings on “{unknown[0]}”. The metrics are: {', '.join(tables)}.")
    wanted = {name.casefold() for name in metrics or tables}
    return {metric: table for metric, table in tables.items() if metric.casefold() in wanted}, batch.notes


def _dataset_tables(
    name: str, metrics: list[str] | None, sample_names: list[str], where: str | None
) -> "tuple[Tables, list[str]]":
    from reviewkit.cli.workspace import context
    from reviewkit.services import datasets, evidence, measures, samples

    ctx = context()
    dataset = datasets.find(ctx, name).id
    chosen = [samples.find(ctx, dataset, each) for each in dict.fromkeys(sample_names)]
    only = None
    if where:
        field, equals, value = where.partition("=")
        known = sorted(evidence.field_values(ctx, dataset, field).dropna().unique())
        if not equals or value not in known:
            raise NotFound(f"Write --where {field}=VALUE with one of: {', '.join(known)}.")
        only = field, value
    tables, notes = {}, []
    named = [measures.find(ctx, dataset, metric) for metric in metrics or ()]
    for measure in named or measures.list_measures(ctx, dataset):
        used = chosen or evidence.rated_samples(ctx, dataset, measure)[:1]
        selection = evidence.Selection(dataset, measure, tuple(sample.id for sample in used), only)
        tables[measure.name] = evidence.ratings(ctx, selection), measure.criterion.scale
        source = " and ".join(f"“{sample.name}”" for sample in used) or "no open sample yet"
        notes.append(f"{measure.name}: experts' ratings from {source}.")
    if not tables:
        raise ReviewkitError(f"Nobody has rated “{name}” yet. Start a round, or import ratings.")
    return tables, notes


def _show(metric: str, result: "Agreement") -> None:
    from reviewkit.reports.agreement import experts_finding, finding, statistics_table

    say(f"\n{metric} (scale: {result.scale})\n{experts_finding(result)}")
    for name, judge in result.judges.items():
        say(f"\n{finding(name, judge, result)}")
        if judge.n:
            print_frame(statistics_table(judge, result))


def print_frame(frame: "pd.DataFrame") -> None:
    print_table(list(frame.columns), frame.astype(object).fillna("").to_numpy().tolist())
