"""From rows of text to the two tables of ratings and verdicts."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from reviewkit.domain.errors import Problem
from reviewkit.domain.items import Item, group_of
from reviewkit.domain.ratings import OUTCOMES
from reviewkit.formats.batch import NO_JUDGES, ReadOptions
from reviewkit.formats.cells import (
    count,
    each,
    firsts,
    fold,
    listing,
    number,
    numbering,
    one_spelling,
    quoted,
)
from reviewkit.formats.findings import Findings
from reviewkit.formats.levels import BINARY, is_blank, missing_outcome
from reviewkit.formats.raters import DOUBTFUL, kind_of_label, kind_of_name

_OUTCOMES = {"": "", **{fold(outcome): outcome for outcome in OUTCOMES}, "scored": ""}


def tidy(rows: pd.DataFrame, options: ReadOptions, findings: Findings) -> tuple[pd.DataFrame, dict[str, str]]:
    """Settle everything about each rating but its score. Also returns the kinds that had to be guessed."""
    rows = rows.assign(metric=one_spelling(rows["metric"], options.scales), rater=one_spelling(rows["rater"]))
    unknown = each(rows["inclusion_probability"], lambda t: is_blank(t) or bool(missing_outcome(t)), bool)
    rows["inclusion_probability"] = rows["inclusion_probability"].mask(unknown, "")
    read = {
        "kind": each(rows["kind"], lambda text: kind_of_label(text) or (None if text else "")),
        "outcome": each(rows["outcome"], lambda text: _OUTCOMES.get(fold(text))),
        "adjudicator": each(
            rows["adjudicator"], lambda t: {"": 0, "0": 0, "1": 1, **BINARY}.get(fold(t)), float
        ),
        "inclusion_probability": each(rows["inclusion_probability"], _probability, float),
    }
    expected = {
        "kind": "human or judge",
        "outcome": f"one of {', '.join(OUTCOMES)}",
        "adjudicator": "true or false",
        "inclusion_probability": "a number above 0 and at most 1",
    }
    sound = pd.Series(True, rows.index)
    for name, values in read.items():
        faulty = values.isna() & (rows[name] != "")
        advice = (
            "Write " + expected[name] + " in place of " + rows[name][faulty].map(quoted).astype("str") + "."
        )
        findings.add_rows(rows[faulty].assign(column=name, advice=advice), lambda row: row.advice)
        sound &= ~faulty
    rows = rows.assign(**read)[sound]
    rows, guessed = _with_kinds(rows, options, findings)
    people = rows["rater"][rows["kind"] == "human"].unique() if options.adjudicators else []
    named = _named(options.adjudicators, people, "person to be the adjudicator", findings)
    ruling = ((rows["adjudicator"] == 1) | rows["rater"].isin(named)) & (rows["kind"] == "human")
    return rows.assign(adjudicator=ruling), guessed


def _probability(text: str) -> float:
    value = number(text.removesuffix("%"))
    value = value and value / (100 if text.endswith("%") else 1)
    return value if value and 0 < value <= 1 else np.nan


def _named(wanted: Iterable[str], raters: Iterable[str], what: str, findings: Findings) -> list[str]:
    known = {fold(rater): rater for rater in raters}
    for name in wanted:
        if fold(name) not in known:
            choice = f" Choose from {listing(known.values())}." if known else ""
            findings.add(Problem(f"No rater is called {quoted(name)}, so there is no such {what}.{choice}"))
    return [known[fold(name)] for name in wanted if fold(name) in known]


def _with_kinds(
    rows: pd.DataFrame, options: ReadOptions, findings: Findings
) -> tuple[pd.DataFrame, dict[str, str]]:
    who = rows[firsts(numbering(rows, "rater", "kind", "column"))]
    stated = who[who["kind"] != ""].drop_duplicates(["rater", "kind"])
    findings.add_rows(
        rows.loc[stated.index[stated["rater"].duplicated()]].assign(column="kind"),
        lambda row: (
            f"{quoted(row.rater)} is a person in one row and a judge in another. Correct one, or rename it."
        ),
    )
    kinds = dict(zip(stated["rater"], stated["kind"], strict=True))
    columns = {fold(column) for column in who["column"]}
    wanted = [name for name in options.judges if fold(name) not in {NO_JUDGES, *columns}]
    judges = _named(wanted, who["rater"], "judge", findings)
    open_ = who[~who["rater"].isin(list(kinds))]
    guesses = {r: kind_of_name(r) or guess for r, guess in zip(open_["rater"], open_["guess"], strict=True)}
    said = {*guesses.values(), *kinds.values()}
    if options.judges:
        guesses = {rater: "judge" if rater in judges else "human" for rater in guesses}
    elif DOUBTFUL in said or ("" in said and "judge" not in said):
        unknown = listing(rater for rater, kind in guesses.items() if kind in ("", DOUBTFUL))
        message = (
            f"The file does not say whether these are people or judges: {unknown}. Name the judges "
            f"(--judge-column NAME), or say that there are none (--judge-column {NO_JUDGES})."
        )
        if DOUBTFUL in said:
            message += " If a column holds no ratings, say so (--column NAME=metadata)."
        findings.add(Problem(message, rows["file"][open_.index[0]]))
    elif guesses:
        for kind, noun in (("judge", "judges"), ("human", "people")):
            if names := [rater for rater, guess in guesses.items() if (guess or "human") == kind]:
                findings.notes.append(f"Taken to be {noun}: {listing(names)} (--judge-column).")
    guessed = {rater: "judge" if kind == "judge" else "human" for rater, kind in guesses.items()}
    return rows.assign(kind=each(rows["rater"], (kinds | guessed).get)), guessed


def with_subjects(rows: pd.DataFrame, items: list[Item], findings: Findings) -> pd.DataFrame:
    """The subject is the item, together with the system where the item has several."""
    named = rows.loc[rows["system"] != "", ["item_id", "system"]].drop_duplicates()
    answered = {item.id: [response.system for response in item.responses] for item in items if item.responses}
    if answered:
        couples = zip(named["item_id"].tolist(), named["system"].tolist(), strict=True)
        unknown = named.index[[id in answered and system not in answered[id] for id, system in couples]]
        findings.add_rows(
            rows.loc[unknown].assign(column="system"),
            lambda row: (
                f"The item has no answer from {quoted(row.system)}. It has {listing(answered[row.item_id])}."
            ),
        )
    ids = [id for id, systems in answered.items() if len(systems) > 1]
    shared = pd.concat([pd.Series(ids, dtype="str"), named["item_id"][named["item_id"].duplicated()]])
    if shared.empty:
        return rows.assign(subject=rows["item_id"])
    several = pd.Index(shared.unique()).get_indexer(pd.Index(rows["item_id"])) >= 0
    findings.add_rows(
        rows[several & (rows["system"] == "")].assign(column=""),
        lambda row: (
            f"{quoted(row.item_id)} has answers from several systems. Name the one rated in a system column."
        ),
    )
    return rows.assign(subject=rows["item_id"].mask(several, rows["item_id"] + "\x1f" + rows["system"]))


def latest(rows: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Each rater's last word on each subject. A judge has one for each order."""
    order = (rows["order"] == "BA") & (rows["kind"] == "judge")
    same = numbering(rows.assign(order=order), "order", "adjudicator", "metric", "rater", "subject")
    earlier = pd.Index(same).duplicated(keep="last")
    if not earlier.any():
        return rows
    first = rows[earlier].iloc[0]
    findings.notes.append(
        f"{count(int(earlier.sum()), 'rating')} gave way to a later row by the same rater on the same item "
        f"(the first: {first['file']}, row {first['row']})."
    )
    return rows[~earlier]


def with_groups(rows: pd.DataFrame, groups: Mapping[str, str]) -> pd.DataFrame:
    """Ratings that name no group take their item's. The answers to one question stay together."""
    if (rows["scale"] != "").any():  # our own export, where a blank is meant
        return rows
    named = rows.loc[rows["group"] != "", ["item_id", "group"]].drop_duplicates("item_id")
    subjects = rows.loc[rows["subject"] != rows["item_id"], ["item_id", "subject"]].drop_duplicates()
    shared = subjects["item_id"][subjects["item_id"].duplicated()].tolist()
    known = {id: id for id in shared} | dict(groups) | dict(named.to_numpy().tolist())
    if not known:
        return rows
    return rows.assign(
        group=rows["group"].mask(rows["group"] == "", each(rows["item_id"], lambda id: known.get(id, "")))
    )


def groups_of(items: list[Item]) -> dict[str, str]:
    """The group of each item that names one, or that opens with the same question as another."""
    groups = {item.id: group_of(item) for item in items}
    sizes = Counter(groups.values())
    return {item.id: groups[item.id] for item in items if item.group or sizes[groups[item.id]] > 1}
