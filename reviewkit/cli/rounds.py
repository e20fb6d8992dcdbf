"""`reviewkit round`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.options import DatasetName, Pairs, Part, RatingsPerItem, Systems, option
from reviewkit.cli.output import AsJson, answer, print_rows, say, write_file
from reviewkit.cli.sources import mode_of
from reviewkit.cli.workspace import open_dataset
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from reviewkit.services.context import Context

app = typer.Typer(help="Draw samples, give them to reviewers and follow their progress.")

DEFAULT_SIZE = 100
RoundName = Annotated[str, typer.Argument(metavar="ROUND", help="The round's name.")]


@app.command()
def start(
    dataset: DatasetName,
    rubric: Annotated[str | None, typer.Option(metavar="NAME", help="By default the starter rubric.")] = None,
    reviewer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable; a new name adds someone. By default you."),
    ] = None,
    ratings_per_item: RatingsPerItem = 1,
    size: Annotated[int, typer.Option(min=1, help="How many items to draw.")] = DEFAULT_SIZE,
    everything: Annotated[bool, typer.Option("--all", help="Take every item.")] = False,
    stratify_by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="A metadata field, or 'JUDGE: CRITERION'.")
    ] = None,
    equal_strata: Annotated[bool, typer.Option("--equal-strata", help="As many from each stratum.")] = False,
    seed: Annotated[int, option("N", "The same seed draws the same sample.")] = 1,
    systems: Systems = None,
    pairs: Pairs = False,
    part: Part = None,
    seal: Annotated[int, typer.Option(min=0, help="First set aside this many items for sign-off.")] = 0,
    sample: Annotated[
        str | None, typer.Option(metavar="NAME", help="An earlier sample, instead of a new draw.")
    ] = None,
    practice: Annotated[
        int, typer.Option(min=0, help="Items with feedback that each reviewer starts with.")
    ] = 0,
    gold: Annotated[int, typer.Option(min=0, help="Items with a known answer to hide in each queue.")] = 0,
    name: Annotated[str, option("NAME", "What to call the round.", "--name")] = "",
    as_json: AsJson = False,
) -> None:
    """Draw a sample and assign it."""
    from reviewkit.domain.samples import Design
    from reviewkit.services import people, rounds, rubrics, samples

    ctx, dataset_id = open_dataset(dataset)
    default = Design(size=DEFAULT_SIZE)
    design = default.changed(
        mode=mode_of(pairs, part),
        size=None if everything else size,
        seed=seed,
        systems=systems or (),
        equal_strata=equal_strata,
    )
    if sample and (seal or stratify_by or design != default):
        raise ReviewkitError("--sample takes an earlier draw as it is, so leave out the options for drawing.")
    if equal_strata and not stratify_by:
        raise ReviewkitError("--equal-strata needs --stratify-by.")
    if stratify_by:
        design = design.changed(
            stratify_by=samples.judge_scores(ctx, dataset_id, design.mode).get(stratify_by, stratify_by)
        )
    drawn = samples.find(ctx, dataset_id, sample).id if sample else design
    version = rubrics.find(ctx, rubric) if rubric else rubrics.starter(ctx)
    reviewers = [people.add_reviewer(ctx, each).id for each in reviewer] if reviewer else [ctx.person_id]
    plan = rounds.Plan(version.id, reviewers, ratings_per_item, name, practice, gold)
    started = rounds.start(ctx, dataset_id, drawn, plan, seal=seal)
    answer(
        {"name": started.name, "sample": started.sample, "assigned": started.assigned},
        f"Started “{started.name}” on “{started.sample}”, with {started.assigned:,} ratings to give.",
        as_json,
    )


@app.command("list")
def list_rounds(dataset: DatasetName, as_json: AsJson = False) -> None:
    """Each round's progress."""
    from reviewkit.services import rounds

    found = rounds.list_rounds(*open_dataset(dataset))
    shown = ("name", "sample", "sealed", "closed", "assigned", "done")
    print_rows([{key: getattr(each, key) for key in shown} for each in found], as_json)


@app.command()
def progress(name: RoundName, dataset: DatasetName, as_json: AsJson = False) -> None:
    """Each reviewer's progress."""
    from reviewkit.services import rounds

    ctx, round_id = _find(dataset, name)
    print_rows(rounds.progress(ctx, round_id).to_dict("records"), as_json)


@app.command()
def reassign(
    name: RoundName,
    dataset: DatasetName,
    absent: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Their unfinished items.")
    ] = None,
    skipped: Annotated[bool, typer.Option("--skipped", help="Everyone's skipped items.")] = False,
    to: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. By default the other reviewers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pass an absent reviewer's items, or the skipped ones, on to others."""
    from reviewkit.services import people, reassignment

    if skipped == (absent is not None):
        raise ReviewkitError("Give either --from NAME or --skipped.")
    ctx, round_id = _find(dataset, name)
    result = reassignment.reassign(
        ctx, round_id, absent, [people.add_reviewer(ctx, each).id for each in to or ()]
    )
    answer(result, str(result), as_json)


@app.command()
def reviewers(name: RoundName, dataset: DatasetName, as_json: AsJson = False) -> None:
    """Each reviewer's pace, leniency, gold accuracy and agreement with the others."""
    from reviewkit.services import reviewer_report

    ctx, round_id = _find(dataset, name)
    found = reviewer_report.reviewers(ctx, round_id)
    print_rows(
        [vars(each) if as_json else {"criterion": each.criterion, **each.cells} for each in found], as_json
    )


@app.command()
def disagreements(name: RoundName, dataset: DatasetName, as_json: AsJson = False) -> None:
    """Where the reviewers differ among themselves, which is where the rubric is unclear."""
    from reviewkit.services import reviewer_report

    ctx, round_id = _find(dataset, name)
    rows = [
        {
            "criterion": each.criterion.name,
            **{key: getattr(each, key) for key in ("compared", "disputed", "adjudicated")},
            "alpha": each.alpha if as_json else each.alpha.text(),
            "splits": [
                {"answers": split.answers, "items": split.items} if as_json else str(split)
                for split in (each.splits if as_json else each.splits[:3])
            ],
        }
        for each in reviewer_report.disagreements(ctx, round_id)
    ]
    print_rows(rows, as_json)


@app.command()
def adjudicate(
    name: RoundName,
    dataset: DatasetName,
    lead: Annotated[str | None, typer.Option(metavar="NAME", help="By default you.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to give them.")] = 50,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Include those that other leads hold.")
    ] = False,
) -> None:
    """Put disputes in a lead's queue on the Adjudicate page."""
    from reviewkit.services import adjudication, people

    ctx, round_id = _find(dataset, name)
    lead_id = people.find_reviewer(ctx, lead).id if lead else None
    count = adjudication.take(ctx, round_id, limit, over=take_over, lead_id=lead_id)
    say(f"Disputes added to the queue on the Adjudicate page: {count:,}.")


@app.command()
def close(
    name: RoundName,
    dataset: DatasetName,
    reopen: Annotated[bool, typer.Option("--reopen", help="Undo it.")] = False,
) -> None:
    """Take a round out of the reviewers' queues. Its ratings still count."""
    from reviewkit.services import rounds

    ctx, round_id = _find(dataset, name)
    rounds.set_closed(ctx, round_id, not reopen)
    say(f"{'Reopened' if reopen else 'Closed'} “{name}”.")


@app.command()
def workbook(
    name: RoundName,
    dataset: DatasetName,
    reviewer: Annotated[str, option("NAME", "Whose items to write.")],
    out: Annotated[Path, option("FILE", "Ending in .xlsx.")],
) -> None:
    """Write a reviewer's unfinished items as a blind Excel workbook."""
    from reviewkit.services import workbooks

    ctx, round_id = _find(dataset, name)
    write_file(out, workbooks.blank(ctx, round_id, reviewer))


@app.command()
def upload(
    name: RoundName, file: Annotated[Path, typer.Argument(help="A filled workbook.")], dataset: DatasetName
) -> None:
    """Store the ratings of a workbook that has been filled in."""
    from reviewkit.formats.batch import File
    from reviewkit.formats.cells import count
    from reviewkit.services import workbooks

    ctx, round_id = _find(dataset, name)
    stored = workbooks.take_back(ctx, round_id, File.open(file))
    say(f"Stored {count(stored, 'new rating')}.")


def _find(dataset: str, name: str) -> "tuple[Context, int]":
    from reviewkit.services import rounds

    ctx, dataset_id = open_dataset(dataset)
    return ctx, rounds.find(ctx, dataset_id, name).id
