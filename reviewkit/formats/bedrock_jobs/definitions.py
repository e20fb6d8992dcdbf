"""Custom metrics, requests and policies as JSON files."""

from pathlib import Path
from typing import Any

import orjson

from reviewkit.domain.bedrock.definition import Definition
from reviewkit.domain.errors import ReviewkitError
from reviewkit.formats.batch import File
from reviewkit.formats.containers import decode

MAX_BYTES = 1_000_000


def file_text(file: File) -> str:
    if len(file.data) > MAX_BYTES:
        raise ReviewkitError(f"{file.name} is over the limit of {MAX_BYTES:,} bytes.")
    return decode(file)


def path_text(path: Path) -> str:
    return file_text(File.open(path))


def parse_json(text: str, what: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise ReviewkitError(f"{what} is not valid JSON at line {error.lineno}: {error.msg}.") from None


def definitions_in(data: Any) -> list[Definition]:
    """One metric, a list of them, or a request's `customMetrics`."""
    found = data.get("customMetrics", data) if isinstance(data, dict) else data
    return [Definition.parse(each) for each in (found if isinstance(found, list) and found else [found])]


def read_definitions(text: str, name: str) -> list[Definition]:
    data = parse_json(text, name)
    try:
        return definitions_in(data)
    except ReviewkitError as error:
        raise ReviewkitError(f"{name}: {error}") from None


def json_file(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
