"""The ratings that a command measures: from files, or chosen from a dataset in the workspace."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reviewkit.cli.files import read_files
from reviewkit.cli.workspace import open_dataset
from reviewkit.domain.errors import NotFound, ReviewkitError

if TYPE_CHECKING:
    import pandas as pd

    from reviewkit.domain.rubric import Mode
    from reviewkit.domain.scale import Scale
    from reviewkit.formats.batch import Batch, ReadOptions
    from reviewkit.services.context import Context
    from reviewkit.services.evidence import Selection
    from reviewkit.services.measures import Measure

    Tables = dict[str, tuple[pd.DataFrame, Scale]]

DECLARE_RANDOM = "If the rated items were drawn at random, say so with --random-sample."


@dataclass(frozen=True)
class Given:
    metric: str
    ratings: "pd.DataFrame"
    scale: "Scale"
    answers: "pd.DataFrame"
    notes: list[str]


def check_source(
    files: list[Path] | None, options: "ReadOptions", dataset: str | None, narrowed: object, for_files: object
) -> None:
    """`narrowed` is any sample or slice that was named, and `for_files` any option that suits files only."""
    if bool(files) == bool(dataset):
        raise ReviewkitError("Give either a file of ratings or verdicts, or --dataset NAME.")
    if files and narrowed:
        raise ReviewkitError("--sample and --where choose from the workspace, so they need --dataset.")
    if dataset and (for_files or options != type(options)()):
        raise ReviewkitError(
            "A dataset keeps its own answers, scales, raters and sampling. "
            "Leave out the options for files, or give them to `reviewkit import`."
        )


def file_tables(
    files: list[Path], options: "ReadOptions", metrics: list[str] | None
) -> "tuple[Tables, list[str]]":
    """Each metric's ratings and scale, and what was assumed in reading them."""
    batch = read_files(files, options).check()
    tables = _by_metric(batch, None)
    wanted = [_one(tables, name) for name in metrics or ()] or tables
    return {name: (tables[name], batch.scales[name]) for name in wanted}, batch.notes


def from_files(files: list[Path], options: "ReadOptions", metric: str | None, mode: "Mode | None") -> Given:
    """One metric's ratings, with what is known of the answers."""
    from reviewkit.stats.bias import answers_of

    batch = read_files(files, options).check()
    tables = _by_metric(batch, mode)
    name = _one(tables, metric)
    ratings = _chances_of_the_sample(tables[name])
    return Given(name, ratings, batch.scales[name], answers_of(ratings, batch.items), list(batch.notes))


def from_workspace(
    name: str, metric: str | None, samples: list[str] | None, where: str | None, mode: "Mode | None"
) -> "tuple[Context, Selection, list[str]]":
    """One criterion's ratings, and a note on where the experts' come from."""
    ctx, dataset_id = open_dataset(name)
    known = _measures(ctx, dataset_id, name, mode)
    selection, note = _select(ctx, dataset_id, known[_one(known, metric)], samples, where)
    return ctx, selection, [note]


def dataset_tables(
    name: str, metrics: list[str] | None, samples: list[str] | None, where: str | None
) -> "tuple[Tables, list[str]]":
    """As `file_tables`, from the workspace."""
    from reviewkit.services import evidence

    ctx, dataset_id = open_dataset(name)
    known, tables, notes = _measures(ctx, dataset_id, name, None), {}, []
    for metric in [_one(known, each) for each in metrics or ()] or known:
        selection, note = _select(ctx, dataset_id, known[metric], samples, where)
        tables[metric] = evidence.ratings(ctx, selection), known[metric].criterion.scale
        notes.append(note)
    return tables, notes


def find_slice(ctx: "Context", dataset_id: int, where: str | None) -> tuple[str, str] | None:
    """The field and the value that `--where` names."""
    from reviewkit.services import evidence

    if not where:
        return None
    field, equals, value = where.partition("=")
    known = sorted(evidence.field_values(ctx, dataset_id, field).dropna().unique())
    if not equals or value not in known:
        raise NotFound(f"Write --where {field}=VALUE with one of: {', '.join(known)}.")
    return field, value


def mode_of(pairs: bool, part: "Mode | None") -> "Mode":
    if pairs and part:
        raise ReviewkitError("Give --pairs or --part, not both.")
    return "pair" if pairs else part or "single"


def _by_metric(batch: "Batch", mode: "Mode | None") -> "dict[str, pd.DataFrame]":
    wanted = (batch.verdicts,) if mode == "pair" else (batch.ratings, batch.verdicts)
    if tables := {str(name): rows for table in wanted for name, rows in table.groupby("metric")}:
        return tables
    if mode == "pair":
        raise ReviewkitError(
            "No verdicts on pairs were found. Their columns are item_id,rater,kind,order,winner."
        )
    raise ReviewkitError("No ratings were found. Their columns are item_id,metric,rater,kind,score.")


def _measures(ctx: "Context", dataset_id: int, name: str, mode: "Mode | None") -> "dict[str, Measure]":
    from reviewkit.services import datasets, measures

    if known := {measure.name: measure for measure in measures.list_measures(ctx, dataset_id, mode)}:
        return known
    if mode == "pair" and len(systems := datasets.systems(ctx, dataset_id)) == 1:
        raise ReviewkitError(
            f"A pair needs two systems, but “{name}” has only “{systems[0]}”. Import another's answers."
        )
    what = f"pairs of “{name}”" if mode == "pair" else f"“{name}”"
    raise ReviewkitError(f"Nobody has rated {what} yet. Start a round or a run, or import ratings.")


def _select(
    ctx: "Context", dataset_id: int, measure: "Measure", names: list[str] | None, where: str | None
) -> "tuple[Selection, str]":
    from reviewkit.services import evidence, samples

    used = [samples.find(ctx, dataset_id, name) for name in dict.fromkeys(names or ())]
    used = used or evidence.rated_samples(ctx, dataset_id, measure)[:1]
    source = " and ".join(f"“{sample.name}”" for sample in used) or "no open sample yet"
    ids = tuple(sample.id for sample in used)
    selection = evidence.Selection(dataset_id, measure, ids, find_slice(ctx, dataset_id, where))
    return selection, f"{measure.name}: experts' ratings from {source}."


def _one(metrics: Collection[str], wanted: str | None) -> str:
    if wanted and wanted in metrics:
        return wanted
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
