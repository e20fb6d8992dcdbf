"""The arguments of every command that reads files.

@with_read_options
def command(files: Files, options: "ReadOptions", as_json: AsJson = False) -> None:
    batch = read_files(files, options).check()
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from reviewkit.cli.options import argument, option, shared_options

if TYPE_CHECKING:
    from reviewkit.formats.batch import Batch, ReadOptions

_FILES = argument("FILE...", "CSV, TSV, xlsx, JSON or JSONL files.")
Files = Annotated[list[Path], _FILES]
OptionalFiles = Annotated[list[Path] | None, _FILES]


def _option(name: str, metavar: str | None, text: str) -> Any:
    return option(metavar, text, name, panel="Reading files")


Scales = Annotated[
    list[str] | None,
    _option("--scale", "LEVELS", "Such as 1-5 or poor,fair,good. For one metric: tone=1-3. Repeatable."),
]
PassFrom = Annotated[str | None, _option("--pass-from", "LEVEL", "The worst level that still passes.")]
LowerIsBetter = Annotated[bool, _option("--lower-is-better", None, "Low scores are the good ones.")]
Adjudicators = Annotated[
    list[str] | None, _option("--adjudicator", "RATER", "A rater who settles disputes. Repeatable.")
]
Judges = Annotated[
    list[str] | None,
    _option("--judge-column", "NAME", "A column or rater that is a judge, or 'none'. Repeatable."),
]
Cutoffs = Annotated[
    list[str] | None,
    _option("--cutoffs", "SCORES", "Turn judge scores into levels: 0.4,0.8. For one metric: tone=0.5."),
]
Columns = Annotated[
    list[str] | None, _option("--column", "NAME=ROLE", "What a column holds, as in Frage=prompt. Repeatable.")
]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook to read.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252.")]


def _read_options(
    *,
    scale: Scales = None,
    pass_from: PassFrom = None,
    lower_is_better: LowerIsBetter = False,
    adjudicators: Adjudicators = None,
    judge_columns: Judges = None,
    cutoffs: Cutoffs = None,
    columns: Columns = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> "ReadOptions":
    from reviewkit.formats.batch import ReadOptions
    from reviewkit.formats.levels import parse_cutoffs, parse_scale

    scales = _by_name(scale)
    return ReadOptions(
        scale=scales.pop("", None),
        scales={metric: parse_scale(text) for metric, text in scales.items()},
        pass_from=pass_from,
        lower_is_better=lower_is_better,
        adjudicators=adjudicators or (),
        judges=judge_columns or (),
        cutoffs={metric: parse_cutoffs(text) for metric, text in _by_name(cutoffs).items()},
        columns=_by_name(columns),
        sheet=sheet,
        encoding=encoding,
    )


def _by_name(settings: list[str] | None) -> dict[str, str]:
    """`NAME=VALUE` settings; one without a name goes under ""."""
    return {name.strip(): value for name, _, value in (text.rpartition("=") for text in settings or ())}


with_read_options = shared_options(_read_options, "options")


def read_files(paths: Iterable[Path], options: "ReadOptions") -> "Batch":
    from reviewkit.formats.batch import File
    from reviewkit.formats.read import read

    return read([File.open(path) for path in paths], options)


def read_text(path: Path) -> str:
    """A prompt or instructions, as any editor saves them."""
    from reviewkit.formats.batch import File
    from reviewkit.formats.containers import decode

    return decode(File.open(path))
