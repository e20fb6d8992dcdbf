"""The sheets of a workbook as grids of text."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from reviewkit.formats import limits
from reviewkit.formats.batch import File
from reviewkit.formats.cells import fold, listing, quoted, text_of
from reviewkit.formats.findings import refusal
from reviewkit.formats.tables import KINDS, Table, find_header, under_header


def sheets_of(file: File) -> dict[str, Callable[[], pd.DataFrame]]:
    """For each visible sheet, a function that reads its cells as text, indexed by row number."""
    damaged = refusal(
        f"The workbook is damaged, has a password or is another kind of file. {KINDS}", file.name
    )
    tells_merges = not file.name.lower().endswith(".ods")

    def cells(name: str) -> pd.DataFrame:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=tells_merges)
            rows = sheet.to_python(skip_empty_area=False)
        except CalamineError:
            raise damaged from None
        columns = [
            [c if type(c) is str else text_of(c) for c in column] for column in zip(*rows, strict=True)
        ]
        # A cell merged downwards is in each row.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if tells_merges else ():
            for column in columns[left : left + 1]:
                column[top : bottom + 1] = column[top : top + 1] * len(column[top : bottom + 1])
        return pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(1, len(rows) + 1), dtype="str")

    try:
        if file.data.startswith(b"PK"):
            _check_unpacked_size(file)
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        raise damaged from None
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    return {name: partial(cells, name) for name in visible}


def _check_unpacked_size(file: File) -> None:
    """A small workbook can unpack to gigabytes, and one stray cell far away makes its sheet as large."""
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.MAX_FILE_BYTES:
            raise refusal(f"Unpacked: {limits.TOO_LARGE}", file.name)
        for part in archive.namelist():
            with archive.open(part) as stream:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', stream.read(4096))
            width = corner and sum((c - 64) * 26**n for n, c in enumerate(reversed(corner[1])))
            if corner and width and width * int(corner[2]) > limits.MAX_SHEET_CELLS:
                message = f"A sheet reaches to cell {(corner[1] + corner[2]).decode()}, over the limit of "
                raise refusal(f"{message}{limits.MAX_SHEET_CELLS:,} cells. Delete stray cells.", file.name)


def sheet_table(file: File, wanted: str | None, recognised: Callable[[str], bool]) -> Table:
    sheets = sheets_of(file)
    names = [name for name in sheets if wanted is None or fold(name) == fold(wanted)]
    if not names:
        raise refusal(f"There is no sheet {quoted(wanted)}. Choose from {listing(sheets)}.", file.name)
    grids = {name: sheets[name]() for name in names}
    fitness = {name: find_header(grid, recognised)[1] for name, grid in grids.items()}
    name = max(names, key=lambda name: (min(fitness[name], 2), len(grids[name]) > 1))
    table = Table(file.name, "xlsx", grids[name], tuple(sheets), name)
    if others := [other for other in names if other != name and len(grids[other])]:
        table.notes.append(f"Read the sheet {quoted(name)} and not {listing(others)} (--sheet).")
    return under_header(table, recognised)
