"""Files that say which tools an agent should call, and what must hold when it is done."""

import re
from typing import Any, NamedTuple

from reviewkit.formats import item_parts
from reviewkit.formats.batch import File, ReadOptions
from reviewkit.formats.cells import as_list, fold, keys, squash, structure, text_of
from reviewkit.formats.column_names import RANKED
from reviewkit.formats.containers import load
from reviewkit.formats.findings import refusal

_OWN = dict.fromkeys(("expectedtools", "expectedtrajectory", "tools"), "tools") | {"assertions": "assertions"}
_SEPARATOR = re.compile(r"[,;\n→]|->")


class Expectation(NamedTuple):
    row: int
    by: str
    """What `key` is: an item's `id`, a conversation's `group`, or a `prompt`."""
    key: str
    tools: list[str] | None
    assertions: list[str]


def tool_names(value: Any) -> list[str] | None:
    """None for a blank, where `[]` and `none` expect no call. Raises ValueError for a broken list."""
    value = structure(value)
    if isinstance(value, list):
        names = [item_parts.tool_call(each)["name"].strip() for each in value]
    elif not (text := text_of(value).strip()):
        return None
    else:
        names = [] if fold(text) == "none" else [n.strip() for n in _SEPARATOR.split(text) if n.strip()]
    if not all(names) or any(name.startswith(("[", "{")) for name in names):
        raise ValueError('Write the tools as find_order, refund or as ["find_order", "refund"].')
    return names


def _role(name: str) -> str:
    return _OWN.get(squash(name)) or RANKED.get(squash(name), ("",))[0]


def read_expectations(file: File) -> list[Expectation]:
    cells = load(file, ReadOptions(), lambda name: bool(_role(name))).cells
    columns = {_role(str(name)): cells[name] for name in reversed(cells.columns)}
    named = {by: keys(columns[by]).tolist() for by in ("id", "prompt", "group") if by in columns}
    if not named or not columns.keys() & {"tools", "assertions"}:
        raise refusal(
            "The file needs a column expected_tools or assertions, and one of item_id, question or "
            "session_id.",
            file.name,
        )
    tools, assertions = (
        columns[n].tolist() if n in columns else [None] * len(cells) for n in ("tools", "assertions")
    )
    found = []
    for n, row in enumerate(cells.index.tolist()):
        by = next((by for by, values in named.items() if values[n]), next(iter(named)))
        try:
            claims = [item_parts.words(each) for each in as_list(assertions[n])]
            found.append(Expectation(row, by, named[by][n], tool_names(tools[n]), claims))
        except ValueError as error:
            raise refusal(str(error), file.name, row) from None
    return found
