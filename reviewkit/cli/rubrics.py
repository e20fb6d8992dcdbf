"""`reviewkit rubric`."""

from pathlib import Path
from typing import Annotated

import typer

from reviewkit.cli.output import AsJson, print_json, print_rows, say, write_file
from reviewkit.cli.workspace import context
from reviewkit.domain.errors import NotFound

app = typer.Typer(help="Write, publish, version and approve rubrics.")

Name = Annotated[str, typer.Argument(help="The rubric's name.")]
Version = Annotated[int | None, typer.Option(help="By default the newest published one.")]
Comment = Annotated[str, typer.Option(metavar="TEXT", help="Kept with the version's record.")]
Clarifies = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CRITERION", help="Its new wording only clarifies it, so people's ratings are kept."
    ),
]


@app.command("list")
def list_rubrics(as_json: AsJson = False) -> None:
    """Every version of every rubric."""
    from reviewkit.services import approvals, rubrics

    ctx = context()
    versions, records = rubrics.list_versions(ctx), approvals.records(ctx)
    rows = [
        {
            "name": v.rubric.name,
            "version": v.number,
            "published": bool(v.published_at),
            "approval": records[v.id].status if v.id in records else None,
            "criteria": [c.name for c in v.rubric.criteria],
        }
        for v in versions
    ]
    print_rows(rows, as_json)


@app.command()
def templates(as_json: AsJson = False) -> None:
    """The ready-made criteria."""
    from reviewkit.domain.templates import TEMPLATES

    rows = [
        {
            "name": name,
            "levels": [level.label for level in each.scale.levels],
            "higher_is_better": each.scale.higher_is_better,
            "builtin": each.builtin,
        }
        for name, each in TEMPLATES.items()
    ]
    print_rows(rows, as_json)


@app.command()
def new(
    name: Name,
    template: Annotated[list[str], typer.Option(metavar="NAME", help="A ready-made criterion. Repeatable.")],
) -> None:
    """Start a draft from ready-made criteria."""
    from reviewkit.domain.rubric import Rubric
    from reviewkit.domain.templates import TEMPLATES
    from reviewkit.services import rubrics

    known = {key.casefold(): each for each in TEMPLATES.values() for key in (each.name, each.builtin) if key}
    if unknown := [each for each in template if each.casefold() not in known]:
        raise NotFound(f"There is no template “{unknown[0]}”. Templates: {', '.join(TEMPLATES)}.")
    rubric = Rubric.parse({"name": name, "criteria": [known[each.casefold()] for each in template]})
    say(f"Saved {rubrics.save_draft(context(), rubric).label}.")


@app.command()
def load(
    file: Annotated[Path, typer.Argument(help="A YAML or JSON rubric file.")],
    and_publish: Annotated[bool, typer.Option("--publish", help="Publish it too.")] = False,
    clarifies: Clarifies = None,
) -> None:
    """Make a file the draft of the rubric that it names."""
    from reviewkit.formats.batch import File
    from reviewkit.formats.rubric_file import read_rubric
    from reviewkit.services import rubrics

    ctx, rubric = context(), read_rubric(File.open(file))
    latest = next((v for v in rubrics.list_versions(ctx) if v.rubric.name == rubric.name), None)
    version = (
        latest if latest and latest.rubric == rubric else rubrics.save_draft(ctx, rubric, based_on=latest)
    )
    if and_publish and not version.published_at:
        version = rubrics.publish(ctx, version, clarifies or ())
    say(f"The file is now {version.label}.")


@app.command()
def publish(name: Name, clarifies: Clarifies = None) -> None:
    """Freeze the draft, so that rounds and judges can use it."""
    from reviewkit.services import rubrics

    ctx = context()
    draft = next(
        (v for v in rubrics.list_versions(ctx) if v.rubric.name == name and not v.published_at), None
    )
    if draft is None:
        raise NotFound(f"No rubric called “{name}” has a draft.")
    say(f"Published {rubrics.publish(ctx, draft, clarifies or ()).label}.")


@app.command()
def show(
    name: Name,
    version: Annotated[int | None, typer.Option(help="By default the newest, draft or not.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save it to a file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a rubric as a file that `load` reads."""
    from reviewkit.formats.rubric_file import write_rubric
    from reviewkit.services import rubrics

    ctx = context()
    newest = next((v.number for v in rubrics.list_versions(ctx) if v.rubric.name == name), None)
    rubric = rubrics.find(ctx, name, version or newest).rubric
    if out:
        write_file(out, write_rubric(rubric))
    elif as_json:
        print_json(rubric)
    else:
        say(write_rubric(rubric).decode())


@app.command()
def submit(name: Name, version: Version = None, comment: Comment = "") -> None:
    """Ask an owner to approve a published version."""
    from reviewkit.services import approvals, rubrics

    ctx = context()
    found = rubrics.find(ctx, name, version)
    approvals.submit(ctx, found.id, comment)
    say(f"Submitted {found.label}. An owner decides under Sign-off.")


@app.command()
def review(name: Name, version: Version = None, as_json: AsJson = False) -> None:
    """What changed in a version, how well experts agreed on it, and who approved it."""
    from reviewkit.services import approvals, rubrics

    ctx = context()
    found = rubrics.find(ctx, name, version)
    seen = approvals.review(ctx, found.id)
    if as_json:
        changed = {each.name: each.change for each in seen.differences}
        record = {key: getattr(seen.approval, key) for key in ("status", "approved", "steps")}
        since = seen.earlier and seen.earlier.number
        print_json({**record, "since": since, "changes": changed, "agreement": seen.agreement})
        return
    say(f"{found.label}: {seen.approval.status.lower()}.")
    for line in (*seen.approval.steps, *seen.differences, *seen.agreement):
        say(str(line))


@app.command()
def approve(name: Name, version: Version = None, comment: Comment = "") -> None:
    """Approve a version. In a team, it must be someone else's work."""
    _decide(name, version, comment, approve=True)


@app.command()
def request_changes(name: Name, comment: Comment, version: Version = None) -> None:
    """Send a version back, or withdraw its approval."""
    _decide(name, version, comment, approve=False)


def _decide(name: str, version: int | None, comment: str, *, approve: bool) -> None:
    from reviewkit.services import approvals, rubrics

    ctx = context()
    found = rubrics.find(ctx, name, version)
    approvals.decide(ctx, found.id, approve=approve, comment=comment)
    say(f"{found.label}: {approvals.records(ctx)[found.id].status.lower()}.")
