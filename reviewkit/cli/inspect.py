"""`reviewkit inspect`: how files would be read."""

from typing import TYPE_CHECKING, Any

import typer

from reviewkit.cli.files import Files, read_files, with_read_options
from reviewkit.cli.output import AsJson, print_json, print_table, say

if TYPE_CHECKING:
    from reviewkit.formats.batch import Batch, ReadOptions


@with_read_options
def inspect(files: Files, options: "ReadOptions", as_json: AsJson = False) -> None:
    """Show how files would be read. Nothing is stored."""
    from reviewkit.domain.errors import BadFile

    batch = read_files(files, options)
    if as_json:
        print_json(_as_json(batch))
    else:
        _show(batch)
    if batch.problems:
        say(str(BadFile(batch.problems)), error=True)
        raise typer.Exit(2)


def _as_json(batch: "Batch") -> dict[str, Any]:
    return {
        "format": batch.format,
        "problems": batch.problems,
        "notes": batch.notes,
        "files": batch.sources,
        "scales": batch.scales,
        "items": batch.items,
        "ratings": batch.ratings.drop(columns="subject").to_dict("records"),
        "verdicts": batch.verdicts.drop(columns="subject").to_dict("records"),
    }


def _show(batch: "Batch") -> None:
    import pandas as pd

    from reviewkit.domain.ratings import OUTCOMES
    from reviewkit.formats.batch import ROLES
    from reviewkit.formats.cells import count, listing, quoted

    for source in batch.sources:
        say(f"{source.name}: {source.format}, {count(source.rows, 'row')}")
        columns = source.columns.items()
        print_table(
            ["Column", "Role", "Read as", "Example"],
            [(name, role, ROLES[role], quoted(source.examples[name])) for name, role in columns],
        )
    systems = [response.system for item in batch.items for response in item.responses]
    answers = count(len(systems), "answer") + (f" from {listing(dict.fromkeys(systems))}" if systems else "")
    ratings = f"{count(len(batch.ratings), 'rating')} and {count(len(batch.verdicts), 'verdict')} on pairs"
    say(f"{count(len(batch.items), 'item')}, {answers}, {ratings}.")
    rows = pd.concat([batch.ratings, batch.verdicts], ignore_index=True)
    if len(rows):
        rows["kind"] = rows["kind"].mask(rows["adjudicator"], "adjudicator")
        counts = rows.groupby(["metric", "rater", "kind", "outcome"]).size().unstack(fill_value=0)
        table = counts.reindex(columns=list(OUTCOMES), fill_value=0).reset_index()
        print_table(
            ["Metric", "Scale", "Rater", "Kind", "Scored", "Not applicable", "Skipped", "Failed"],
            [(metric, batch.scales[metric], *rest) for metric, *rest in table.itertuples(index=False)],
        )
    for note in batch.notes:
        say(note)
