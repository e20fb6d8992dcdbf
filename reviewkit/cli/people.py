"""`reviewkit invite` and `reviewkit people`."""

from typing import Annotated

import typer

from reviewkit.cli.options import argument, option
from reviewkit.cli.output import AsJson, print_json, print_rows, say
from reviewkit.cli.workspace import context
from reviewkit.domain.permissions import Role

app = typer.Typer(help="See and change who may use the workspace.")

Name = Annotated[str, argument("NAME", "The person's name.")]
Roles = Annotated[
    list[Role] | None, typer.Option("--role", case_sensitive=False, help="A role that they hold. Repeatable.")
]
Email = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Lets them sign in through OIDC.")]


def invite(
    name: Name,
    roles: Roles = None,
    email: Email = None,
    days: Annotated[int, typer.Option(min=1, max=365, help="How long the link lasts.")] = 7,
    as_json: AsJson = False,
) -> None:
    """Print a personal link. Without --role, someone new is a reviewer and others keep their roles."""
    from reviewkit.services import access, people

    ctx = context()
    made = access.invite(ctx, name, roles or (), email, days)
    held = people.in_order(made.person.roles)
    if as_json:
        print_json(
            {"name": made.person.name, "roles": held, "link": made.link, "expires_at": made.expires_at}
        )
    else:
        until = f"{made.expires_at:%Y-%m-%d %H:%M} UTC"
        say(f"This link signs in {made.person.name} ({', '.join(held)}) once, until {until}:", error=True)
        say(made.link)
    if not access.team_mode(ctx):
        say("It will work once the app is started with `reviewkit serve --team`.", error=True)


@app.command("list")
def list_people(as_json: AsJson = False) -> None:
    """Everyone, with their roles and whether they are signed in."""
    from reviewkit.services import access

    print_rows([member.row() for member in access.members(context())], as_json)


@app.command()
def edit(
    name: Name,
    rename: Annotated[str | None, option("NAME", "Their new name.", "--name")] = None,
    roles: Roles = None,
    email: Email = None,
) -> None:
    """Change someone's name, roles or e-mail address. Their ratings stay theirs."""
    from reviewkit.services import people

    ctx = context()
    given = {"name": rename, "roles": roles or None, "email": email}
    fields = {key: value for key, value in given.items() if value is not None}
    person = people.edit(ctx, people.find(ctx, name).id, **fields)
    say(f"{person.name}: {', '.join(filter(None, [*people.in_order(person.roles), person.email]))}")


@app.command()
def revoke(name: Name) -> None:
    """Withdraw someone's link and sign them out everywhere. They keep their roles."""
    from reviewkit.services import access, people

    ctx = context()
    access.revoke(ctx, people.find(ctx, name).id)
    say(f"{name} is signed out, and has no link.")


@app.command()
def remove(name: Name) -> None:
    """End someone's access at once. Their ratings stay, and `reviewkit invite` brings them back."""
    from reviewkit.services import people

    ctx = context()
    people.edit(ctx, people.find(ctx, name).id, active=False)
    say(f"Removed {name}. Their ratings stay.")
