"""From the text of a winner to a signed value that is positive for answer A."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reviewkit.domain.items import Item
from reviewkit.domain.scale import Scale, preference_scale
from reviewkit.formats.batch import ReadOptions
from reviewkit.formats.cells import count, each, fold, listing, number, one_spelling, quoted, squash
from reviewkit.formats.findings import Findings
from reviewkit.formats.scores import by_name, exported_scale, settle, unscored

WINNERS = {2.0: "A is much better", 1.0: "A", 0.0: "tie", -1.0: "B", -2.0: "B is much better"}

_NOUN = r"(?:(?:model|response|answer|output|assistant|system) )?"
_SIDE = re.compile(rf"{_NOUN}([ab]|first|second|left|right)(?: is)?( much| slightly)?(?: better| wins)?")
_TIE = re.compile(r"tie\b.*|draw|equal|same|both|neither|both (good|bad)|no preference|a ?= ?b")
_ORDERS = {"": "AB", "ab": "AB", "ba": "BA", "original": "AB", "swapped": "BA", "reversed": "BA"}


def preference(text: str, order: str = "AB") -> float | None:
    """A and B name the answer; `first` and `left` name the slot, and so depend on the order shown."""
    plain = fold(text).strip("[]*")
    if _TIE.fullmatch(plain):
        return 0
    if compared := re.fullmatch(r"([ab]) ?(>>?) ?(?!\1)[ab]", plain):
        return len(compared[2]) * (1 if compared[1] == "a" else -1)
    if not (side := _SIDE.fullmatch(plain)):
        return None
    sign = 1 if side[1] in ("a", "first", "left") else -1
    return sign * (-1 if len(side[1]) > 1 and order == "BA" else 1) * (2 if side[2] == " much" else 1)


def score_verdicts(
    rows: pd.DataFrame, items: list[Item], options: ReadOptions, findings: Findings
) -> tuple[pd.DataFrame, dict[str, Scale]]:
    order = each(rows["order"], lambda text: _ORDERS.get(squash(text), ""))
    findings.add_rows(
        rows[order == ""].assign(column="order"),
        lambda row: f"{quoted(row.order)} is not an order. Write AB if answer A was shown first, or BA.",
    )
    rows = _name_systems(rows.assign(order=order)[order != ""], items, findings)
    exported = rows[rows["scale"] != ""]
    known = {str(m): exported_scale(texts) for m, texts in exported["scale"].groupby(exported["metric"])}
    for metric in rows["metric"].unique() if options.scales else ():
        if scale := by_name(options.scales, metric):
            rows["score"] = rows["score"].mask(rows["metric"] == metric, _as_winners(rows["score"], scale))
    rows = _face_one_way(_respelled(settle(rows, _read(rows), {}, findings), items))
    scales = {}
    for metric, strongest in rows["value"].abs().groupby(rows["metric"], sort=False).max().items():
        needed = preference_scale(strength=strongest > 1)
        scale = by_name(options.scales, str(metric)) or known.get(str(metric)) or needed
        scales[str(metric)] = scale if set(needed.values) <= set(scale.values) else needed
    return rows, scales


def _as_winners(texts: pd.Series, scale: Scale) -> pd.Series:
    """A rubric may have its own words for the levels of preference."""
    winners = {fold(level.label): WINNERS.get(level.value, "") for level in scale.levels}
    return each(texts, lambda text: winners.get(fold(text)) or text)


def _read(rows: pd.DataFrame) -> pd.DataFrame:
    named = rows["score"].mask(rows["score"] == rows["system_a"], "A")
    named = named.mask(rows["score"] == rows["system_b"], "B").mask(
        rows["score"].isin(["", "A", "B"]), rows["score"]
    )
    groups = rows.assign(score=named).groupby(["score", "kind", "order", "outcome"], sort=False)
    distinct = groups.size().index.tolist()
    # 1 and 2 could as well be the first and second answer, so numbers count only where some are negative.
    signed = any((number(text) or 0) < 0 for text, *_ in distinct)
    read: list[tuple[Any, ...]] = []
    for text, kind, order, outcome in distinct:
        value = number(text) if signed and number(text) in (-2, -1, 0, 1, 2) else preference(text, order)
        if value is not None and not outcome:
            read.append(("scored", "", value))
        else:
            read.append(
                (*((outcome, "") if outcome else unscored(text, kind) or ("failed", "unreadable")), np.nan)
            )
    return pd.DataFrame(read, columns=["outcome", "fault", "value"]).iloc[groups.ngroup().to_numpy()]


def _pairs(items: list[Item]) -> pd.DataFrame:
    pairs = {i.id: (i.responses[0].system, i.responses[1].system) for i in items if len(i.responses) == 2}
    return pd.DataFrame(
        list(pairs.values()), pd.Index(list(pairs), dtype="str"), ["system_a", "system_b"], "str"
    )


def _name_systems(rows: pd.DataFrame, items: list[Item], findings: Findings) -> pd.DataFrame:
    if not items:
        return rows
    pairs = _pairs(items).reindex(rows["item_id"]).set_axis(rows.index).fillna("")
    unnamed = (rows["system_a"] == "") & (rows["system_b"] == "")
    if len(alone := rows["item_id"][unnamed & (pairs["system_a"] == "")].unique()):
        findings.notes.append(
            f"No pair of answers was found for {count(len(alone), 'item')}: {listing(alone, 5)}."
        )
    return rows.assign(**{side: rows[side].mask(unnamed, pairs[side]) for side in ("system_a", "system_b")})


def _respelled(rows: pd.DataFrame, items: list[Item]) -> pd.DataFrame:
    """`Alpha` and `alpha` are one system, unless the answers or a verdict between them tell them apart."""
    names = pd.concat([rows["system_a"], rows["system_b"]], ignore_index=True)
    known = {response.system for item in items for response in item.responses}
    spelled = one_spelling(names, sorted(known))
    merged = spelled[: len(rows)].to_numpy() == spelled[len(rows) :].to_numpy()
    spelled = spelled.mask(names.isin(known) | names.isin(names[np.tile(merged, 2)].unique()), names)
    return rows.assign(system_a=spelled[: len(rows)].array, system_b=spelled[len(rows) :].array)


def _face_one_way(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows that list one pair's systems the other way round are verdicts on it in the other order."""
    a, b = rows["system_a"], rows["system_b"]
    rows = rows.assign(subject=rows["item_id"] + "\x1f" + a.where(a < b, b) + "\x1f" + b.where(a < b, a))
    turned = (a < b) != (a < b).groupby(rows["subject"], sort=False).transform("first")
    return rows.assign(
        system_a=a.mask(turned, b),
        system_b=b.mask(turned, a),
        value=rows["value"].mask(turned, 0 - rows["value"]),
        order=rows["order"].mask(turned, each(rows["order"], lambda order: order[::-1])),
    )
