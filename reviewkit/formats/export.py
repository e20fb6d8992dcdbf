"""Files to download. They open correctly in Excel, keep text as text, and import again unchanged."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Literal

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Item
from reviewkit.domain.scale import Scale
from reviewkit.formats.cells import FORMULA, each, number, quoted, structure, text_of, texts
from reviewkit.formats.records import Record
from reviewkit.formats.verdicts import WINNERS

Kind = Literal["csv", "jsonl", "xlsx"]
MEDIA_TYPES: dict[Kind, str] = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
EXCEL_CELL_CHARACTERS = 32_767
EXCEL_ROWS = 1_048_576

_ROWS_AT_ONCE = 2_500
_ITEM_COLUMNS = (
    *("item_id", "prompt", "system", "answer", "model", "references", "passages", "citations", "tool_calls"),
    *("reference_contexts", "history", "group", "metadata", "response_metadata", "retrieve_only"),
)
_DETAILS = ("outcome", "reason", "note", "adjudicator", "group", "stratum", "inclusion_probability")


def item_records(items: Iterable[Item]) -> Iterator[Record]:
    """A row for each answer, or one for an item that has none."""
    for item in items:
        row = dict.fromkeys(_ITEM_COLUMNS) | {
            "item_id": item.id,
            "prompt": item.prompt,
            "references": item.references,
            "reference_contexts": item.reference_contexts,
            "history": item.history,
            "group": item.group,
            "metadata": item.metadata,
        }
        if not item.responses:
            yield row
        for response in item.responses:
            yield row | {
                "system": response.system,
                "answer": response.text,
                "model": response.model,
                "passages": response.passages,
                "citations": response.citations,
                "tool_calls": response.tool_calls,
                "response_metadata": response.metadata,
                "retrieve_only": response.text is None,
            }


def items_file(items: Iterable[Item], kind: Kind) -> bytes:
    records = item_records(items)
    if kind == "jsonl":
        return _lines(records)
    frames = _item_frames(records)
    return _csv(frames) if kind == "csv" else table_file(pd.concat(frames), kind)


def _item_frames(records: Iterator[Record]) -> Iterator[pd.DataFrame]:
    """At least one. A few rows at a time, so that a large dataset is in memory only as the file."""
    while True:
        some = list(islice(records, _ROWS_AT_ONCE))
        yield pd.DataFrame({name: [_cell(row[name]) for row in some] for name in _ITEM_COLUMNS}, dtype="str")
        if len(some) < _ROWS_AT_ONCE:
            return


def _cell(value: Any) -> str:
    """A list of one plain text is written as that text, and any other as JSON."""
    if type(value) is list and len(value) == 1 and type(only := value[0]) is str:
        return only if only.strip() and structure(only) is only else text_of(value)
    return text_of(value) if value else ""


def ratings_file(ratings: pd.DataFrame, scales: Mapping[str, Scale], kind: Kind) -> bytes:
    """`score` is the number, or the label where the number is only a code or could be taken for a label."""
    labels = pd.Series("", ratings.index, "str")
    worded = pd.Series(False, ratings.index)
    for metric, scale in scales.items():
        rows = (ratings["metric"] == metric) & ratings["value"].isin(scale.values)
        labels[rows] = each(ratings["value"][rows], scale.label).array
        if not scale.ordered or any(number(x.label) not in (None, x.value) for x in scale.levels):
            worded |= rows
    scores = ratings["value"].astype(object).mask(worded, labels) if worded.any() else ratings["value"]
    front = ratings[["item_id", "system", "metric", "rater", "kind"]].assign(score=scores, level=labels)
    return _with_details(front, ratings, scales, kind)


def verdicts_file(verdicts: pd.DataFrame, scales: Mapping[str, Scale], kind: Kind) -> bytes:
    front = verdicts[["item_id", "system_a", "system_b", "metric", "rater", "kind", "order"]]
    winners = each(verdicts["value"], lambda value: WINNERS.get(value, ""))
    return _with_details(front.assign(winner=winners), verdicts, scales, kind)


def _with_details(front: pd.DataFrame, rows: pd.DataFrame, scales: Mapping[str, Scale], kind: Kind) -> bytes:
    """Each metric's first row carries its scale, so that unused levels and the pass level come back too."""
    written = {metric: scale.model_dump_json(exclude_defaults=True) for metric, scale in scales.items()}
    scale = each(rows["metric"].mask(rows["metric"].duplicated(), ""), lambda metric: written.get(metric, ""))
    return table_file(front.assign(**{name: rows[name] for name in _DETAILS}, reviewkit_scale=scale), kind)


def table_file(frame: pd.DataFrame, kind: Kind) -> bytes:
    """Any table, without its index."""
    frame = frame.rename(columns=str)
    if kind == "csv":
        return _csv([frame])
    columns = [cells.astype(object).where(cells.notna(), None).tolist() for _, cells in frame.items()]
    rows = zip(*columns, strict=True)
    if kind == "jsonl":
        names = list(frame)
        return _lines(dict(zip(names, row, strict=True)) for row in rows)
    if kind != "xlsx":
        raise ReviewkitError(f"{quoted(kind)} is not a kind of export. Choose from {', '.join(MEDIA_TYPES)}.")
    if len(frame) >= EXCEL_ROWS:
        raise ReviewkitError(f"Excel holds {EXCEL_ROWS:,} rows at most. Export as CSV or JSONL.")
    return _xlsx(list(map(str, frame)), rows)


def _lines(records: Iterable[Any]) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    out = io.BytesIO()
    for record in records:
        out.write(orjson.dumps(record, default=str, option=options))
    return out.getvalue()


def _csv(frames: Iterable[pd.DataFrame]) -> bytes:
    out = io.BytesIO()
    out.write(b"\xef\xbb\xbf")  # without it, Excel garbles UTF-8
    for place, frame in enumerate(frames):
        columns = [pa.array(_csv_column(cells), from_pandas=True) for _, cells in frame.items()]
        names = _csv_column(pd.Series(list(frame), dtype="str")).tolist()
        pa.csv.write_csv(
            pa.Table.from_arrays(columns, names), out, pa.csv.WriteOptions(include_header=not place)
        )
    return out.getvalue()


def _csv_column(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    cells = texts(cells.astype(object).where(cells.notna(), None) if cells.dtype != "str" else cells)
    risky = cells.str.match(rf"'*{FORMULA}") & ~cells.str.fullmatch(r"-\d+(\.\d+)?")
    return cells.mask(risky, "'" + cells[risky]) if risky.any() else cells


def _xlsx(names: list[str], rows: Iterable[tuple[Any, ...]]) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max(0, len(names) - 1), 20)
        bold = book.add_format({"bold": True})
        for column, name in enumerate(names):
            write_text(sheet, (0, column), name, bold)
        for row, values in enumerate(rows, 1):
            for column, value in enumerate(values):
                if isinstance(value, int | float):
                    sheet.write(row, column, value)
                elif len(text := text_of(value)) > EXCEL_CELL_CHARACTERS:
                    raise ReviewkitError(
                        f"Row {row + 1}, column {quoted(names[column])} is longer than the "
                        f"{EXCEL_CELL_CHARACTERS:,} characters of an Excel cell. Export as CSV or JSONL."
                    )
                elif text:
                    write_text(sheet, (row, column), text)
    return out.getvalue()


def write_text(sheet: Any, cell: tuple[int, int], text: str, style: Any = None) -> None:
    """Write text as text: never a formula, a link or markup."""
    if re.fullmatch(r"<r>.*</r>", text, re.DOTALL):  # XlsxWriter would take it for its own rich-text XML
        sheet.write_rich_string(*cell, text[:1], text[1:2], text[2:], *([style] if style else []))
    else:
        sheet.write_string(*cell, text, style)
