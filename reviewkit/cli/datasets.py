"""`reviewkit import`, `export` and `dataset`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

from reviewkit.cli.files import Files, read_files, with_read_options
from reviewkit.cli.options import DatasetName, RandomSample, Where
from reviewkit.cli.output import AsJson, answer, print_rows, say, write_file
from reviewkit.cli.sources import find_slice
from reviewkit.cli.workspace import context, open_dataset
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from reviewkit.formats.batch import ReadOptions

app = typer.Typer(help="List, search and delete datasets.")


@with_read_options
def import_files(
    files: Files,
    dataset: DatasetName,
    options: "ReadOptions",
    rubric: Annotated[
        str | None, typer.Option(metavar="NAME", help="The rubric on which the ratings were given.")
    ] = None,
    random_sample: RandomSample = False,
    as_json: AsJson = False,
) -> None:
    """Import answers, ratings or both. Nothing is stored unless everything can be."""
    from reviewkit.services import imports, rubrics

    ctx = context()
    target = imports.Target(dataset, rubrics.find(ctx, rubric).id if rubric else None, random_sample)
    batch = read_files(files, imports.with_known_scales(ctx, options, target))
    stored = imports.store(ctx, batch, target)
    counts = {name: getattr(stored, name) for name in ("items", "answers", "ratings")}
    said = "\n".join([*batch.notes, str(stored)])
    answer({"dataset": target.name, **counts, "notes": batch.notes}, said, as_json)


def export(
    what: Annotated[
        Literal["items", "ratings", "verdicts"], typer.Argument(help="Verdicts are ratings of pairs.")
    ],
    dataset: DatasetName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ending in .csv, .jsonl or .xlsx.")],
    sample: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only people's ratings on this sample.")
    ] = None,
) -> None:
    """Write a dataset's items or ratings to a file that imports again unchanged."""
    from reviewkit.formats.export import Kind
    from reviewkit.services import exports, samples

    kind = cast(Kind, out.suffix.lower().removeprefix("."))
    if kind not in ("csv", "jsonl", "xlsx"):
        raise ReviewkitError(f"--out must end in .csv, .jsonl or .xlsx, which {out.name} does not.")
    if sample and what == "items":
        raise ReviewkitError("--sample chooses among ratings, so leave it out for items.")
    ctx, dataset_id = open_dataset(dataset)
    if what == "items":
        write_file(out, exports.items_file(ctx, dataset_id, kind))
    else:
        sample_id = samples.find(ctx, dataset_id, sample).id if sample else None
        mode: Literal["pair", "single"] = "pair" if what == "verdicts" else "single"
        write_file(out, exports.ratings_file(ctx, dataset_id, kind, mode, sample_id))


@app.command("list")
def list_datasets(as_json: AsJson = False) -> None:
    """What each dataset holds."""
    from reviewkit.services import datasets

    ctx = context()
    print_rows(
        [{"name": d.name, **vars(datasets.contents(ctx, d.id))} for d in datasets.list_datasets(ctx)], as_json
    )


@app.command()
def search(
    dataset: DatasetName,
    text: Annotated[str, typer.Argument(help="An id, or words of a question or answer.")] = "",
    where: Where = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show the answers that match."""
    from reviewkit.services import datasets

    ctx, dataset_id = open_dataset(dataset)
    found = datasets.search(ctx, dataset_id, text, find_slice(ctx, dataset_id, where))
    items = [subject.item for subject in datasets.subjects(ctx, found[:limit])]
    print_rows(
        [
            {"id": i.id, "system": i.responses[0].system, "question": i.prompt, "answer": i.responses[0].text}
            for i in items
        ],
        as_json,
    )


@app.command()
def delete(
    dataset: DatasetName, yes: Annotated[bool, typer.Option("--yes", help="Really delete it.")] = False
) -> None:
    """Delete a dataset with all its ratings."""
    from reviewkit.services import datasets

    ctx = context()
    found = datasets.find(ctx, dataset)
    if not yes:
        raise ReviewkitError(f"This would delete {datasets.contents(ctx, found.id)}. Add --yes to go ahead.")
    datasets.delete_dataset(ctx, found.id)
    say(f"Deleted “{found.name}”.")
