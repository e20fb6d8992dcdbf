"""`reviewkit improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.judges import JudgeName
from reviewkit.cli.options import DatasetName, Estimate, Metric, Samples, shared_options
from reviewkit.cli.output import AsJson, announce, answer, print_frame, print_json, say, write_file
from reviewkit.cli.sources import from_workspace
from reviewkit.domain.errors import NotFound

if TYPE_CHECKING:
    from reviewkit.services.context import Context
    from reviewkit.services.evidence import Selection
    from reviewkit.services.judges import JudgeVersion

    Chosen = tuple[Context, Selection, JudgeVersion]

app = typer.Typer(help="Make a judge's next version from its disagreements with the experts.")

Save = Annotated[bool, typer.Option("--save", help="Keep it as the judge's next version.")]


def _choose(
    judge: JudgeName, dataset: DatasetName, metric: Metric = None, samples: Samples = None
) -> "Chosen":
    from reviewkit.services import judges

    ctx, selection, _ = from_workspace(dataset, metric, samples, None, None)
    return ctx, selection, judges.find(ctx, judge)


with_judge = shared_options(_choose, "chosen")


@app.command()
@with_judge
def themes(chosen: "Chosen", as_json: AsJson = False) -> None:
    """The disagreements by direction and by what the notes say, with their items."""
    from reviewkit.reports import improve as report
    from reviewkit.services.improve import disagreements

    ctx, selection, version = chosen
    found = disagreements.find_themes(ctx, selection, version)
    names = disagreements.references(ctx, selection)
    items = [[names[each] for each in theme.subjects] for theme in found]
    if as_json:
        print_json(
            [
                {"direction": x.direction, "words": x.words, "typical": x.typical, "items": own}
                for x, own in zip(found, items, strict=True)
            ]
        )
        return
    say(report.themes_finding(version.label, found, len(disagreements.side_by_side(ctx, selection, version))))
    if found:
        print_frame(
            report.themes_table(found).assign(**{"Widest gaps": [", ".join(own[:3]) for own in items]})
        )


@app.command()
@with_judge
def examples(
    chosen: "Chosen",
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="As `improve themes` names them.")],
    as_json: AsJson = False,
) -> None:
    """Save the judge's next version, with these items as worked examples."""
    from reviewkit.services.improve import disagreements

    ctx, selection, version = chosen
    ids = {name: subject_id for subject_id, name in disagreements.references(ctx, selection).items()}
    if unknown := [name for name in items if name not in ids]:
        hint = f" Items are named like “{next(iter(ids))}”." if ids else ""
        raise NotFound(f"The experts have not rated “{unknown[0]}” in this sample.{hint}")
    label = disagreements.add_examples(ctx, selection, version, [ids[name] for name in items]).label
    answer({"saved": label}, f"Saved {label}. Run it, then use `reviewkit improve compare`.", as_json)


@app.command()
@with_judge
def revise(
    chosen: "Chosen",
    estimate: Estimate = False,
    save: Save = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it, for `judge save`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask the judge's model for a revised prompt, and print the difference."""
    from reviewkit.reports.improve import revision_finding
    from reviewkit.services.improve import revising

    ctx, selection, version = chosen
    request = revising.prepare(ctx, selection, version)
    announce(request.estimate, f"At most {request.estimate}", estimate, as_json)
    revision = revising.propose(ctx, request)
    saved = revising.save(ctx, revision).label if save else None
    found = {"prompt": revision.new, "diff": revision.diff, "held_out": revision.held_out, "saved": saved}
    outcome = f"Saved {saved}." if saved else "No version was saved."
    answer(found, f"{revision.diff}\n\n{revision_finding(revision)} {outcome}", as_json)
    if out:
        write_file(out, revision.new.encode())


@app.command()
@with_judge
def compare(chosen: "Chosen", as_json: AsJson = False) -> None:
    """Every other version and model against this one, on the same items."""
    from reviewkit.reports import improve as report
    from reviewkit.services.improve import disagreements, versions

    ctx, selection, version = chosen
    contest = versions.compare(ctx, selection, version)
    if as_json:
        names = disagreements.references(ctx, selection)
        challengers = {
            name: vars(found)
            | {key: [names[each] for each in getattr(found, key)] for key in ("fixed", "broken")}
            for name, found in contest.challengers.items()
        }
        print_json(vars(contest) | {"challengers": challengers})
    elif contest.challengers:
        say("\n\n".join(report.contest_finding(contest, name) for name in contest.challengers))
        print_frame(report.contest_table(contest))
    else:
        say("No other judge has scored the experts' sample. Run one with `reviewkit run start`.")


@app.command()
@with_judge
def remap(chosen: "Chosen", save: Save = False, as_json: AsJson = False) -> None:
    """Fit the judge's levels to the experts', and show kappa before and after."""
    from reviewkit.reports import improve as report
    from reviewkit.services.improve import versions

    ctx, selection, version = chosen
    found = versions.remapping(ctx, selection, version)
    saved = versions.apply_remapping(ctx, selection, version) if save else None
    if as_json:
        print_json({**vars(found), "saved": saved})
        return
    say(report.remap_finding(version.label, found) + (f" Saved {saved}." if saved else ""))
    print_frame(report.remap_table(found, selection.measure.criterion.scale))
