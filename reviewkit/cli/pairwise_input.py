"""One criterion's ratings, with what is known of the answers, for `pairwise` and `bias`."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.files import read_files
from reviewkit.domain.errors import NotFound, ReviewkitError

if TYPE_CHECKING:
    import pandas as pd

    from reviewkit.domain.rubric import Mode
    from reviewkit.domain.scale import Scale
    from reviewkit.formats.batch import ReadOptions
    from reviewkit.services.context import Context
    from reviewkit.services.evidence import Selection

Metric = Annotated[str | None, typer.Option(metavar="NAME", help="The criterion, if there are several.")]


@dataclass(frozen=True)
class Given:
    metric: str
    ratings: "pd.DataFrame"
    scale: "Scale"
    answers: "pd.DataFrame"
    notes: list[str]


def check_source(
    files: list[Path] | None, options: "ReadOptions", dataset: str | None, narrowed: bool, for_files: object
) -> None:
    """`narrowed` is whether a sample or slice was named, and `for_files` any option that suits files only."""
    if bool(files) == bool(dataset):
        raise ReviewkitError("Give either a file of ratings or verdicts, or --dataset NAME.")
    if files and narrowed:
        raise ReviewkitError("--sample and --where choose from the workspace, so they need --dataset.")
    if dataset and (for_files or options != type(options)()):
        raise ReviewkitError("A dataset has its own answers and scales, so leave out the options for files.")


def from_files(files: list[Path], options: "ReadOptions", metric: str | None, mode: "Mode | None") -> Given:
    from reviewkit.stats.bias import answers_of

    batch = read_files(files, options).check()
    tables = {
        str(name): rows
        for table in ((batch.verdicts,) if mode == "pair" else (batch.ratings, batch.verdicts))
        for name, rows in table.groupby("metric")
    }
    if not tables:
        layout = "item_id,rater,kind,order,winner" if mode == "pair" else "item_id,metric,rater,kind,score"
        raise ReviewkitError(
            f"No {'verdicts on pairs' if mode == 'pair' else 'ratings'} were found. "
            f"Give a file with the columns {layout}."
        )
    name = _one(tables, metric)
    ratings = _chances_of_the_sample(tables[name])
    return Given(name, ratings, batch.scales[name], answers_of(ratings, batch.items), list(batch.notes))


def from_workspace(
    name: str, metric: str | None, sample_names: list[str], where: str | None, mode: "Mode | None"
) -> "tuple[Context, Selection, list[str]]":
    from reviewkit.cli.workspace import context
    from reviewkit.services import datasets, evidence, measures, samples

    ctx = context()
    dataset = datasets.find(ctx, name).id
    known = {measure.name: measure for measure in measures.list_measures(ctx, dataset, mode)}
    if not known:
        if mode == "pair" and len(systems := datasets.systems(ctx, dataset)) == 1:
            raise ReviewkitError(
                f"A pair needs two systems, but “{name}” has only “{systems[0]}”. Import another's answers."
            )
        raise ReviewkitError(
            f"Nobody has rated {'pairs of ' * (mode == 'pair')}“{name}” yet. Start a round or a run."
        )
    measure, only = known[_one(known, metric)], None
    if where:
        field, _, value = where.partition("=")
        values = sorted(evidence.field_values(ctx, dataset, field).dropna().unique())
        if value not in values:
            raise NotFound(f"Write --where {field}=VALUE with one of: {', '.join(values)}.")
        only = field, value
    used = [samples.find(ctx, dataset, each) for each in dict.fromkeys(sample_names)]
    used = used or evidence.rated_samples(ctx, dataset, measure)[:1]
    notes = [f"Experts' ratings are from “{sample.name}”." for sample in used]
    return ctx, evidence.Selection(dataset, measure, tuple(sample.id for sample in used), only), notes


def _one(metrics: Collection[str], wanted: str | None) -> str:
    found = [name for name in metrics if wanted is None or name.casefold() == wanted.casefold()]
    if len(found) != 1:
        fault = f"There are no ratings on “{wanted}”." if wanted else "There are several criteria."
        raise NotFound(f"{fault} Choose one with --metric: {', '.join(metrics)}.")
    return found[0]


def _chances_of_the_sample(ratings: "pd.DataFrame") -> "pd.DataFrame":
    """A file may give every item's chance of being drawn for the experts, whether it was drawn or not.

    Those chances add up to about the number drawn. A judge that saw all such items needs no weights.
    """
    if ratings["inclusion_probability"].isna().all():
        return ratings
    chances = ratings.groupby("subject")["inclusion_probability"].max()
    drawn = ratings["subject"][ratings["kind"] == "human"].unique()
    if abs(chances.sum() - len(drawn)) > 3 * len(drawn) ** 0.5:
        return ratings
    return ratings.assign(
        inclusion_probability=ratings["inclusion_probability"].where(ratings["subject"].isin(drawn))
    )
