"""A round as a blind workbook with drop-down levels, for experts who will only use Excel."""

import io
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell

from reviewkit.domain.errors import BadFile, Problem
from reviewkit.domain.items import Item, Subject, blinded, cited_text
from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion, Rubric
from reviewkit.domain.trajectory import step_text
from reviewkit.formats.batch import File
from reviewkit.formats.cells import fold, listing, quoted
from reviewkit.formats.export import EXCEL_CELL_CHARACTERS, write_text
from reviewkit.formats.findings import Findings, refusal
from reviewkit.formats.levels import is_blank, missing_outcome, value_on
from reviewkit.formats.sheets import sheets_of
from reviewkit.formats.tables import HEADER_WITHIN
from reviewkit.formats.verdicts import preference

KEY = "Key (do not change)"
NOT_APPLICABLE = "Not applicable"
SKIP = "Skip"
_HOW = (
    "On the Ratings sheet, choose a level in each shaded cell; notes are optional. Leave a cell empty to "
    "come back to it later. You may sort the rows, but keep the first column and the headings as they are."
)
_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True, "bottom": 1},
    "text": {},
    "input": {"bg_color": "#FFF8E1", "border": 1, "border_color": "#CCCCCC", "num_format": "@"},
}


def write_workbook(rubric: Rubric, rows: Sequence[tuple[str, Subject]]) -> bytes:
    """A row for each (assignment key, subject). A pair's answers are shown as A and B in the order given."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        styles = {n: book.add_format({"text_wrap": True, "valign": "top", **s}) for n, s in _STYLES.items()}
        sheet, guide = book.add_worksheet("Ratings"), book.add_worksheet("Guide")
        evidence = {part for criterion in rubric.criteria for part in criterion.evidence}
        shown = _columns([dict(_shown(blinded(subject.item), evidence)) for _, subject in rows])
        for column, (name, cells) in enumerate({KEY: [str(key) for key, _ in rows], **shown}.items()):
            sheet.set_column(column, column, 60 if column else 12)
            for row, text in enumerate([name, *cells]):
                write_text(sheet, (row, column), text, styles["text" if row else "heading"])
        choices = _write_guide(guide, rubric, styles)
        for n, criterion in enumerate(rubric.criteria):
            column = 1 + len(shown) + 2 * n
            for at, name in enumerate(_headings(criterion), column):
                sheet.set_column(at, at, 24)
                write_text(sheet, (0, at), name, styles["heading"])
                sheet.write_column(1, at, [None] * len(rows), styles["input"])
            sheet.data_validation(
                1, column, max(1, len(rows)), column, {"validate": "list", "source": choices[n]}
            )
        sheet.freeze_panes(1, 1)
    return out.getvalue()


def _headings(criterion: Criterion) -> tuple[str, str]:
    return f"Rating: {criterion.name}", f"Note: {criterion.name}"


def _shown(item: Item, evidence: Collection[str]) -> Iterator[tuple[str, str]]:
    yield (
        "Earlier turns",
        "\n\n".join(f"{turn['role'].capitalize()}: {turn['text']}" for turn in item.history),
    )
    yield "Question", item.prompt or ""
    for side, response in zip(
        (" A", " B") if len(item.responses) > 1 else ("",), item.responses, strict=False
    ):
        if "answer" in evidence:
            yield f"Answer{side}", cited_text(response) if "citations" in evidence else response.text or ""
            steps = [step_text(call) for call in response.tool_calls]
            if item.part == "tool_call":
                yield "Earlier steps", "\n\n".join(steps[:-1])
                yield "The tool call to rate", steps[-1]
            else:
                yield f"Tool calls{side}", "\n\n".join(steps)
        if item.part == "passage":
            yield "The passage to rate", response.passages[0]["text"]
        elif "passages" in evidence:
            passages = enumerate(response.passages, 1)
            yield f"Passages{side}", "\n\n".join(f"[{n}] {passage['text']}" for n, passage in passages)
    if "reference" in evidence:
        yield "Reference", "\n\n".join(item.references)
        yield "Reference passages", "\n\n".join(item.reference_contexts)


def _columns(rows: list[dict[str, str]]) -> dict[str, list[str]]:
    """Columns that no row fills are left out. Text too long for one cell goes on in the next."""
    columns = {}
    size = EXCEL_CELL_CHARACTERS // 2  # Excel counts an emoji as two
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name, "") for row in rows]
        for n, start in enumerate(range(0, max(map(len, cells)), size), 1):
            columns[f"{name}, part {n}" if start else name] = [text[start : start + size] for text in cells]
    return columns


def _write_guide(guide: Any, rubric: Rubric, styles: dict[str, Any]) -> list[str]:
    """Returns, for each criterion, the range of cells that its drop-down list offers."""
    lines = [("heading", rubric.name, rubric.instructions), ("text", "How to fill it in", _HOW)]
    ranges = []
    for criterion in rubric.criteria:
        lines += [("text", "", ""), ("heading", criterion.name, criterion.guidance)]
        first = len(lines) + 1
        levels = criterion.scale.levels[:: -1 if criterion.mode == "pair" else 1]
        lines += [("text", level.label, level.description) for level in levels]
        if criterion.allow_not_applicable:
            lines.append(("text", NOT_APPLICABLE, "The criterion does not apply to this answer."))
        lines.append(("text", SKIP, "You cannot assess this one."))
        ranges.append(f"=Guide!$A${first}:$A${len(lines)}")
    guide.set_column(0, 0, 28)
    guide.set_column(1, 1, 100)
    for row, (style, name, text) in enumerate(lines):
        write_text(guide, (row, 0), name, styles[style])
        write_text(guide, (row, 1), text, styles["text"])
    return ranges


def read_workbook(file: File, rubric: Rubric, keys: Collection[str]) -> list[tuple[str, str, Rating]]:
    """(assignment key, criterion name, rating) for each filled cell, or BadFile naming each cell at fault.

    `keys` are the assignments that it may hold. A pair's value is positive for the answer shown as A.
    """
    grid, at = _ratings_sheet(file, rubric)
    findings, ratings = Findings(), []
    unseen = {str(key) for key in keys}
    known = frozenset(unseen)

    def fault(message: str, row: int, heading: str) -> None:
        cell = xl_rowcol_to_cell(row - 1, at[fold(heading)])
        findings.add(Problem(f"Cell {cell}: {message}", file.name, row, heading))

    for row, *cells in grid.itertuples():
        said = {heading: cells[column].strip() for heading, column in at.items()}
        key = said[fold(KEY)]
        for criterion in rubric.criteria:
            heading, note = _headings(criterion)
            try:
                if rating := _rating(criterion, said[fold(heading)], said.get(fold(note), "")):
                    ratings.append((key, criterion.name, rating))
            except ValueError as error:
                fault(str(error), row, heading)
        if key not in unseen and any(said.values()):
            why = (
                "is in an earlier row too" if key in known else "is not one of this reviewer's in this round"
            )
            fault(f"the key {quoted(key)} {why}. Check that this is the right workbook.", row, KEY)
        unseen.discard(key)
    if findings.problems:
        raise BadFile(findings.problems)
    return ratings


def _ratings_sheet(file: File, rubric: Rubric) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows under the headings, and the position of each heading."""
    for cells in sheets_of(file).values():
        grid = cells()
        for row, *names in grid.head(HEADER_WITHIN).itertuples():
            at = {fold(name): column for column, name in enumerate(names) if name}
            if fold(KEY) not in at:
                continue
            if lost := [name for c in rubric.criteria if fold(name := _headings(c)[0]) not in at]:
                raise refusal(f"These columns are missing: {listing(lost)}. Put them back.", file.name, row)
            return grid.loc[row + 1 :], at
    raise refusal(f"No sheet has the column {quoted(KEY)}. Use the workbook of this round.", file.name)


def _rating(criterion: Criterion, text: str, note: str) -> Rating | None:
    """Raises ValueError, with a message for the user."""
    scale = criterion.scale
    value = value_on(scale, text)
    if criterion.mode == "pair" and fold(text) not in (fold(level.label) for level in scale.levels):
        value = preference(text)  # a typed 1 or 2 could mean either answer
    if value in scale.values:
        return Rating("scored", value, note=note)
    outcome = missing_outcome(text)
    if outcome == "skipped" or (outcome == "not_applicable" and criterion.allow_not_applicable):
        return Rating(outcome, note=note)
    if not is_blank(text):
        raise ValueError(f"{quoted(text)} is not one of {listing(level.label for level in scale.levels)}.")
    if note:
        raise ValueError(f"there is a note but no rating. Choose a level, or {SKIP}.")
    return None
