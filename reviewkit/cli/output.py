"""How commands answer: a readable table, or with --json one strict JSON value."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    import pandas as pd

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value instead of a table.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: Any) -> None:
    """Dataclasses and models become objects, and NaN becomes null."""
    import orjson

    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    typer.echo(orjson.dumps(value, default=lambda model: model.model_dump(mode="json"), option=options))


def say(text: str = "", *, error: bool = False) -> None:
    typer.echo(_printable(text), err=error)


def answer(value: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


def announce(cost: object, sentence: str, estimate: bool, as_json: bool) -> None:
    """Say what paid work will cost before it starts. With --estimate, that is all that the command does."""
    if estimate:
        answer(cost, sentence, as_json)
        raise typer.Exit
    say(sentence, error=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title and _printable(title), title_justify="left", box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(_printable(name), overflow="fold")
    for row in rows:
        table.add_row(*(_printable("" if cell is None else str(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_frame(frame: "pd.DataFrame") -> None:
    print_table(list(frame.columns), frame.astype(object).fillna("").to_numpy().tolist())


def print_rows(rows: Sequence[Mapping[Any, Any]], as_json: bool = False) -> None:
    """A listing: a table headed by the keys, or the same rows as a JSON array."""
    if as_json:
        print_json(rows)
    elif rows:
        header = [key.replace("_", " ").capitalize() for key in rows[0]]
        print_table(header, ([_cell(value) for value in row.values()] for row in rows))
    else:
        say("There are none.")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _printable(text: str) -> str:
    """Users' text must not be able to steer the terminal."""
    return _CONTROL.sub("�", text)


def write_file(path: Path, data: bytes) -> None:
    try:
        _write_whole(path, data)
    except OSError as error:
        raise ReviewkitError(f"Cannot write {path}: {error.strerror}.") from None
    say(f"Wrote {path}.", error=True)


def _write_whole(path: Path, data: bytes) -> None:
    """On a full disk, an earlier file stays, and no half of this one can pass for all of it."""
    if path.exists() and not path.is_file():  # a pipe or a terminal
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.touch(path.stat().st_mode if path.exists() else 0o666)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
