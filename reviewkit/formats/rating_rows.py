"""From a table, long or wide, to a row for each rating, with its score still as text."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from reviewkit.domain.errors import Problem
from reviewkit.formats.batch import ReadOptions
from reviewkit.formats.cells import each, fold, keys, texts
from reviewkit.formats.findings import Findings
from reviewkit.formats.raters import DEFAULT_METRIC, DOUBTFUL, bare, kind_of_name, split_columns
from reviewkit.formats.roles import SCORES, TEXT, WIDE, Roles
from reviewkit.formats.shelf import empty, no_id
from reviewkit.formats.tables import Table
from reviewkit.formats.verdicts import preference

_OF_THE_ROW = (
    "system",
    "system_a",
    "system_b",
    "group",
    "stratum",
    "inclusion_probability",
    "order",
    "scale",
)
_OF_THE_RATING = ("metric", "rater", "kind", "adjudicator", "outcome", "reason")
TEXT_COLUMNS = ("file", "column", "item_id", "score", "note", "guess", *_OF_THE_ROW, *_OF_THE_RATING)
"""`guess` is the kind that a column's name suggests. The table also has `row` and `pair`."""


def no_rows() -> pd.DataFrame:
    return _complete(pd.DataFrame({"row": np.array([], int), "pair": np.array([], bool)}))


def _complete(rows: pd.DataFrame) -> pd.DataFrame:
    blank = pd.Series("", rows.index, "str")
    return rows.assign(**{c: rows[c].astype("str").fillna("") if c in rows else blank for c in TEXT_COLUMNS})


def rating_rows(
    table: Table, roles: Roles, ids: pd.Series, options: ReadOptions, findings: Findings
) -> pd.DataFrame:
    if table.ratings is None and not roles.all(*SCORES):
        return no_rows()
    rows = pd.DataFrame({"file": table.file, "row": table.cells.index, "item_id": ids, "pair": False})
    for role in (*_OF_THE_ROW, *_OF_THE_RATING):
        if column := roles.one(role) or (role == "system" and roles.one("model")):
            rows[role] = keys(table.cells[column])
    rows = _complete(rows)
    same = (rows["system_a"] == rows["system_b"]) & (rows["system_a"] != "")
    for side in "AB" if same.any() else "":
        rows.loc[same, f"system_{side.lower()}"] += f" ({side})"
    if table.ratings is not None:
        rows = rows.iloc[table.ratings.index].reset_index(drop=True)
        rows = rows.assign(**{str(c): texts(cells).array for c, cells in table.ratings.items()})
        return _with_metric(rows[rows["item_id"] != ""], options)
    rows = pd.concat(_by_column(rows, table, roles, options), ignore_index=True)
    rows = _filled(rows, "item_id", roles.one("id") or roles.one("prompt"), no_id(roles), findings)
    for role in ("rater", "metric"):
        if column := roles.one(role):
            rows = _filled(rows, role, column, empty(role), findings)
    subject = ["item_id", "system", "system_a", "system_b", "order"]
    if (
        not roles.one("rater")
        and (again := rows.duplicated([*subject, "metric", "rater", "kind", "column"])).any()
    ):
        message = "This item was rated in an earlier row, and no column was recognised as the rater or the "
        message += "criterion. Say which it is (--column NAME=rater), or delete one of the rows."
        findings.add(Problem(message, table.file, int(rows["row"][again].iloc[0])))
    return _with_metric(rows, options)


def _filled(
    rows: pd.DataFrame, name: str, column: str | None, message: str, findings: Findings
) -> pd.DataFrame:
    lacking = rows[name] == ""
    if not lacking.any():
        return rows
    faulty = rows[lacking & (rows["score"] != "")].drop_duplicates("row")
    findings.add_rows(faulty.assign(column=column or ""), lambda _: message)
    return rows[~lacking]


def _with_metric(rows: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    unnamed = rows["metric"] == ""
    if not unnamed.any():
        return rows
    only = next(iter(options.scales)) if len(options.scales) == 1 else DEFAULT_METRIC
    return rows.assign(metric=rows["metric"].mask(unnamed, only).mask(unnamed & rows["pair"], "preference"))


def _by_column(rows: pd.DataFrame, table: Table, roles: Roles, options: ReadOptions) -> list[pd.DataFrame]:
    """The rows once for each column of scores."""
    split = split_columns(roles.all("human", "judge", "note"), options.scales)
    told = {fold(column) for column in options.columns}
    judges = {fold(name) for name in options.judges}
    # Beside `judge_tone`, a column called `expert` is about tone too.
    criteria = {fold(split[column][1]): split[column][1] for column in roles.all("human", "judge")}
    only = max(criteria.values()) if len(criteria.keys() - {""}) == 1 else ""
    stem = PurePath(table.file).stem
    parts = []
    for column in roles.all(*SCORES):
        role, scores = roles[column], texts(table.cells[column]).str.strip()
        if (roles.one("answer_a") or "").endswith("1"):
            scores = scores.replace({"1": "A", "2": "B", "0": "tie"})
        part = rows.assign(column=column, score=scores, pair=_are_verdicts(scores, column, roles))
        if role in ("human", "judge"):
            rater, metric = split[column][0], split[column][1] or only
            guess = kind_of_name(column) or (DOUBTFUL if roles.all(*TEXT) and bare(column) == column else "")
            sure = fold(column) in told or fold(column) in judges
            part = part.assign(rater=rater or column, kind=role if sure else "", guess=guess)
            part = part.assign(adjudicator="", outcome="", reason="")
            notes = [note for note in roles.all("note") if fold(split[note][0]) == fold(rater)]
            notes = [note for note in notes if fold(split[note][1]) in ("", fold(metric))]
        else:
            metric = (bare(column) or column) if role == "criterion" else ""
            heading = roles.one("rater")
            part["guess"] = kind_of_name(heading or "") if fold(heading or "")[:5] != "rater" else ""
            if not heading:
                part["rater"] = part["kind"].mask(part["kind"] == "", stem)
            notes = [n for n in roles.all("note") if not metric or fold(bare(n)) in ("", fold(metric))]
        if metric and not roles.one("metric"):
            part["metric"] = metric
        for note in map(texts, (table.cells[name] for name in notes)):
            part["note"] = note.where(part["note"] == "", part["note"] + ("\n" + note).where(note != "", ""))
        parts.append(part[scores != ""] if role in WIDE else part)
    return parts


def _are_verdicts(scores: pd.Series, column: str, roles: Roles) -> bool:
    """Whether A and B are winners rather than grades."""
    if roles[column] == "winner" or roles.all("answer_a", "system_a"):
        return True
    first = scores.head(1000)
    values = each(first[first != ""], preference, float)
    if roles.one("scale") or not values.notna().mean() > 0.6:
        return False
    graded = values.isna().any() or fold(column) in ("grade", "label", "score")
    return bool(roles.one("order") or (values == 0).any() or not graded)
