"""CSV files, with any of the usual separators, as a grid of text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from reviewkit.formats import limits
from reviewkit.formats.cells import FORMULA
from reviewkit.formats.findings import refusal
from reviewkit.formats.tables import HEADER_WITHIN, SNIFFED, TOO_MANY

_SEPARATORS = ",;\t|"


def delimited_grid(name: str, data: bytes) -> pd.DataFrame:
    """Indexed by row number. Cells past the end of a short row are missing."""
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    start = data[:SNIFFED].decode(errors="ignore")
    if told := re.match(r'"?sep=(.)"?[^\r\n]*(\r\n|\r|\n)', start):  # Excel hides this line
        separator, start, data = told[1], start[told.end() :], data[len(told[0].encode()) :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(start, candidate))
    width = len(next(_rows(start, separator), []))
    if width > limits.MAX_COLUMNS:
        raise refusal(limits.TOO_WIDE, name)
    padded = any(
        len(row) > 1 and all(c.startswith(" ") for c in row[1:]) for row in _head(start, separator, 4)
    )
    grid = None if padded or data.count(b'"') % 2 else _regular(data, separator, width)
    if grid is None:
        grid = _irregular(name, data.decode(), separator, padded)
    for column, cells in grid.items():
        if cells.str.startswith("'").any():
            grid[column] = cells.str.replace(rf"^'('*{FORMULA})", r"\1", regex=True)
    return grid.set_axis(pd.RangeIndex(1, len(grid) + 1))


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, **dialect)


def _head(text: str, separator: str, rows: int = HEADER_WITHIN) -> list[list[str]]:
    return list(islice(_rows(text, separator), rows))


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows share one width. The header settles a draw, as between `;` and decimal commas."""
    widths = [len(row) for row in _head(text, separator) if any(row)]
    first = widths[0] if widths else 0
    counts = [(widths.count(width) + (width == first), width) for width in set(widths) if width > 1]
    return max(counts, default=(0, 0))


def _regular(data: bytes, separator: str, width: int) -> pd.DataFrame | None:
    """Arrow is several times faster than `csv`, but takes only rows of one width."""
    names = [str(n) for n in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 23),
            pa.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            memory_pool=pa.system_memory_pool(),  # Arrow's own takes longer to map huge pages than to parse
        )
    except ValueError:
        return None
    grid: pd.DataFrame = table.to_pandas()
    return grid if width else None


def _irregular(name: str, text: str, separator: str, padded: bool) -> pd.DataFrame:
    rows: list[list[str]] = []
    try:
        rows.extend(_rows(text, separator, skipinitialspace=padded, strict=True))
    except csv.Error:
        message = "A quotation mark opens a value but does not close it. Mend it or, if the file was cut "
        raise refusal(message + "short, export it again.", name, len(rows) + 1) from None
    widths = [len(row) for row in rows]
    if max(widths, default=0) > limits.MAX_COLUMNS:
        raise refusal(limits.TOO_WIDE, name, widths.index(max(widths)) + 1)
    usual = max(widths[:HEADER_WITHIN], default=0)
    for row, cells in enumerate(rows, 1):
        if len(cells) > usual and any(cell.strip() for cell in cells[usual:]):
            raise refusal(TOO_MANY, name, row)
    if len(rows) > 1 and text[-1] not in "\r\n " and widths[-1] < widths[-2] and len(set(widths[-6:-1])) == 1:
        raise refusal(
            "The last row is incomplete. If the file was cut short, export it again.", name, len(rows)
        )
    return pd.DataFrame([(row + [None] * usual)[:usual] for row in rows], dtype="str")
