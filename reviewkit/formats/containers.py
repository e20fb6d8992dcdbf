"""From the bytes of a file to a table of its cells, whatever the container."""

import re
from collections.abc import Callable
from pathlib import PurePath

import charset_normalizer

from reviewkit.formats import limits
from reviewkit.formats.batch import File, ReadOptions
from reviewkit.formats.cells import quoted
from reviewkit.formats.delimited import delimited_grid
from reviewkit.formats.findings import refusal
from reviewkit.formats.records import json_table
from reviewkit.formats.sheets import sheet_table
from reviewkit.formats.tables import KINDS, SNIFFED, Table, under_header


def load(file: File, options: ReadOptions, recognised: Callable[[str], bool]) -> Table:
    """Raises BadFile. `recognised` tells column names from other text, so that the header can be found."""
    if len(file.data) > limits.MAX_FILE_BYTES:
        raise refusal(limits.TOO_LARGE, file.name)
    empty = refusal("The file is empty. Export it again.", file.name)
    if not file.data:
        raise empty
    suffix = PurePath(file.name).suffix.lower()
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix in (".xlsx", ".ods"):
        return sheet_table(file, options.sheet, recognised)
    # Kept as UTF-8, because one emoji makes Python's text four times as large.
    data = decode(file, options.encoding).encode()
    start = data[:SNIFFED].decode(errors="ignore")
    if not start.strip() and not data.decode().strip():
        raise empty
    if re.match(r"\s*```", start):
        raise refusal("The file starts with a code fence. Delete the lines with ```.", file.name, 1)
    if re.match(r"\s*(%PDF|<[?!a-z])", start) or start[:400].count("\0") > 3 or "\x1a" in start[:8]:
        raise refusal(f"This kind of file cannot be read. {KINDS}", file.name)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\{\s*"|\[\s*[{\]])', start):
        return json_table(file.name, data)
    return under_header(Table(file.name, "csv", delimited_grid(file.name, data)), recognised)


def decode(file: File, encoding: str | None = None) -> str:
    advice = "Save it as UTF-8, or name its encoding (--encoding)."
    if encoding:
        try:
            return file.data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, ValueError):
            raise refusal(
                f"The file is not in the encoding {quoted(encoding)}. {advice}", file.name
            ) from None
    matches = charset_normalizer.from_bytes(
        file.data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False
    )
    if not matches:
        raise refusal(f"The file is not text in a usual encoding. {KINDS} {advice}", file.name)
    # By looks alone, valid UTF-8 that is rich in symbols can rank below Windows-1252.
    return str(min(matches, key=lambda match: match.encoding != "utf_8"))
