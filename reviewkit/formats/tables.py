"""A file's cells under their column names, and how to find those names in a grid."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from reviewkit.formats import limits
from reviewkit.formats.cells import fold, number, quoted, squash
from reviewkit.formats.findings import refusal

HEADER_WITHIN = 30
SNIFFED = 200_000
"""The bytes at the start of a file from which its kind is told."""
KINDS = "Use CSV, TSV, xlsx, JSON or JSONL."
TOO_MANY = (
    "This row has more values than the header has names. Put quotation marks around values that contain "
    "the separator."
)
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


@dataclass
class Table:
    """Cells under their column names, indexed by the row that the user sees. Only JSON gives non-text."""

    file: str
    format: str
    cells: pd.DataFrame
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    """Columns that had to be numbered because an earlier one has their name."""
    ratings: pd.DataFrame | None = None
    """Ratings that another tool keeps inside its records, indexed by their record's position."""


def find_header(grid: pd.DataFrame, recognised: Callable[[str], bool]) -> tuple[int, int]:
    """The position of the row that looks most like column names, and how many of them are known."""
    rows = [[c for c in row if c.strip()] for row in grid.head(HEADER_WITHIN).fillna("").to_numpy().tolist()]
    widest = max(map(len, rows), default=0)
    known = [len({squash(c) for c in row if len(c) < 80 and recognised(c)}) for row in rows]

    def likeness(at: int) -> tuple[bool, int]:
        numbers = any(number(cell) is not None for cell in rows[at])
        return 2 * len(rows[at]) > widest, min(known[at], 1) - 1 if numbers else known[at]

    at = max(range(len(rows)), key=likeness, default=0)
    return at, known[at] if known else 0


def under_header(table: Table, recognised: Callable[[str], bool]) -> Table:
    """Name the columns, and leave out titles, empty rows and totals."""
    grid = table.cells
    if grid.shape[1] > limits.MAX_COLUMNS:
        raise refusal(limits.TOO_WIDE, table.file)
    at, _ = find_header(grid, recognised)
    filled = grid.iloc[at + 1 :].apply(lambda cells: cells.notna() & (cells != "") & ~cells.str.isspace())
    if not filled.any(axis=None):
        raise refusal("The file has no rows below its column names. Export it again.", table.file)
    if (beyond := filled.loc[:, grid.iloc[at].isna()].any(axis=1)).any():
        raise refusal(TOO_MANY, table.file, int(beyond.idxmax()))
    grid = grid.fillna("")
    names = _names(grid.iloc[: at + 1])
    kept = [n for n, name in enumerate(names) if name or filled.iloc[:, n].any()]
    cells = grid.iloc[:, kept].iloc[at + 1 :]
    if not (used := filled.any(axis=1)).all():  # choosing rows copies all their text
        cells = cells.loc[used]
    if at and (grid.iloc[:at] != "").any(axis=None):
        table.notes.append(f"The column names are in row {grid.index[at]}; the rows above it are not data.")
    last = [cell for cell in cells.iloc[-1] if cell.strip()]
    sums = len(last) > 1 and all(number(cell) is not None for cell in last[1:])
    if len(cells) > 2 and sums and fold(last[0]).rstrip(":") in _TOTALS:
        table.notes.append(f"Row {cells.index[-1]} ({quoted(last[0])}) is a summary, and was left out.")
        cells = cells.iloc[:-1]
    table.cells = cells.set_axis(
        _distinct([names[n] or f"column {n + 1}" for n in kept], table.repeated), axis=1
    )
    for name, column in table.cells.items():
        if (long := column.str.len() > limits.MAX_FIELD_CHARACTERS).any():
            raise refusal(limits.TOO_LONG, table.file, long[long].index[0], str(name))
    return table


def _names(top: pd.DataFrame) -> list[str]:
    """Names that repeat under merged headings, as raters do under criteria, take the heading too."""
    names = [" ".join(cell.split()) for cell in top.iloc[-1]]
    times = Counter(names)
    if len(top) < 2 or (top.iloc[-2] != "").sum() < 2:
        return names
    headings = top.iloc[-2].replace("", None).ffill().fillna("")
    return [
        f"{heading.strip()} {name}".strip() if name and times[name] > 1 else name
        for heading, name in zip(headings, names, strict=True)
    ]


def _distinct(names: list[str], repeated: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[fold(name)] += 1
        if seen[fold(name)] > 1:
            name = f"{name} #{seen[fold(name)]}"
            repeated.append(name)
        distinct.append(name)
    return distinct
