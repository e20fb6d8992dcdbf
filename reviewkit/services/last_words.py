"""Each rater's last word on a criterion, as the ratings table's columns about the rating and the rater."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, read_columns
from reviewkit.domain.judge import judge_label
from reviewkit.domain.ratings import OUTCOMES, WORKED_EXAMPLE
from reviewkit.domain.rubric import Mode
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.measures import Measure
from reviewkit.services.memory import once_per_read
from reviewkit.services.revisions import load_revisions, select_said
from reviewkit.services.seen import load_seen

EARLIER_WORDING = " (earlier wording)"
# The columns of numbers, and the reasons.
_Said = tuple[dict[str, NDArray[Any]], "pd.Series[str]"]


def load_last_words(
    conn: Connection,
    dataset_id: int,
    measure: Measure,
    sample_ids: Sequence[int],
    only: Sequence[int] | None,
    *,
    judges: bool,
) -> pd.DataFrame:
    """People's from the rounds on these samples, and then judges' from all runs. `only` keeps those subjects.

    Scores given under earlier wording say nothing about today's prompt, so they are another judge's.
    """
    earlier = _wordings(conn, measure)
    parts = [_by_people(conn, dataset_id, earlier, sample_ids, only)]
    if judges:
        parts.append(_by_judges(conn, dataset_id, earlier, measure.criterion.mode, only))
    said = {name: np.concatenate([part[name] for part, _ in parts]) for name in parts[0][0]}
    reason = pd.concat([reasons for _, reasons in parts], ignore_index=True)
    by_judge = np.arange(len(reason)) >= len(parts[0][1])
    # One number for each rater: a person's id, or below 0 for a judge and its wording.
    codes, raters = pd.factorize(
        np.where(by_judge, -2 * said["source_id"] - said["earlier_wording"], said["source_id"])
    )
    people, labels = _people(conn), _judges(conn, dataset_id)[1]
    names = [
        people[each] if each > 0 else labels[-each // 2] + EARLIER_WORDING * (each % 2)
        for each in raters.tolist()
    ]
    columns = {
        **said,
        "reason": reason,
        "rater": coded(names, codes),
        "kind": coded(["human", "judge"], by_judge),
        "outcome": coded(OUTCOMES, said["outcome"]),
        "order": coded(["AB", "BA"], said["order"]),
    }
    table = pd.DataFrame(columns, copy=False)
    return _without_seen(conn, dataset_id, measure, table) if judges else table


def coded(texts: Sequence[str], places: NDArray[Any]) -> "pd.Categorical[Any]":
    """A column of text from the place of each row's in `texts`. It sorts as the text does."""
    kind, codes = _categories(tuple(texts))
    return pd.Categorical.from_codes(codes[places.astype(int, copy=False)], dtype=kind, validate=False)


@lru_cache(100)
def _categories(texts: tuple[str, ...]) -> tuple["pd.CategoricalDtype[Any]", NDArray[Any]]:
    known = pd.Categorical(pd.array(texts, dtype="str"))
    return known.dtype, known.codes


def _by_people(
    conn: Connection,
    dataset_id: int,
    earlier: Mapping[int, bool],
    sample_ids: Sequence[int],
    only: Sequence[int] | None,
) -> _Said:
    rows = load_revisions(conn, dataset_id, "human", earlier, only)
    person, ruling = rows["person_id"].to_numpy(), rows["adjudicator"].to_numpy()
    wanted = np.isin(rows["round_id"], _rounds(conn, tuple(sample_ids)))
    keep = last_of(wanted, rows["subject_id"].to_numpy(), person, ruling)
    old, swapped = _look_up(earlier, rows["criterion_id"]), rows["swapped"].to_numpy()
    return _take(rows, keep, source_id=person, adjudicator=ruling, earlier_wording=old > 0, order=swapped)


def _by_judges(
    conn: Connection, dataset_id: int, earlier: Mapping[int, bool], mode: Mode, only: Sequence[int] | None
) -> _Said:
    """On a pair, a judge has a word in each order."""
    versions = _judges(conn, dataset_id)[0]
    if mode == "pair":
        rows = _calls(conn, list(versions), list(earlier), only)
    else:
        rows = load_revisions(conn, dataset_id, "judge", earlier, only)
    judge, old = _look_up(versions, rows["run_id"]), _look_up(earlier, rows["criterion_id"])
    never = np.zeros(len(rows), bool)
    swapped = rows["swapped"].to_numpy() if mode == "pair" else never
    keep = last_of(judge > 0, rows["subject_id"].to_numpy(), judge, old, swapped)
    return _take(rows, keep, source_id=judge, adjudicator=never, earlier_wording=old > 0, order=swapped)


def _take(rows: pd.DataFrame, keep: NDArray[Any], **columns: NDArray[Any]) -> _Said:
    names = {"subject": "subject_id", "row_id": "id", "outcome": "outcome", "value": "value"}
    columns |= {name: rows[column].to_numpy() for name, column in names.items()}
    return {name: column[keep] for name, column in columns.items()}, rows["reason"].take(keep)


def last_of(wanted: NDArray[Any], *key: NDArray[Any]) -> NDArray[Any]:
    """The place of the last wanted row with each key. A key is several columns of whole numbers."""
    places = np.flatnonzero(wanted)
    columns = [column[places].astype(int) for column in key]
    joined = np.ravel_multi_index(columns, [column.max(initial=0) + 1 for column in columns])
    return places[~pd.Index(joined).duplicated(keep="last")]


def _look_up(known: Mapping[int, int], ids: "pd.Series[int]") -> NDArray[Any]:
    """0 for an id that is not known."""
    codes, distinct = pd.factorize(ids.to_numpy())
    return np.array([known.get(each, 0) for each in distinct.tolist()], int)[codes]


def _wordings(conn: Connection, measure: Measure) -> dict[int, bool]:
    """By the id of each of the measure's criteria, whether its wording is another than the measure's."""
    own = {each.id: each.wording for each in criteria_of(conn)[measure.id]}
    return {criterion_id: wording != own[measure.criterion_id] for criterion_id, wording in own.items()}


@once_per_read
def criteria_of(conn: Connection) -> dict[str, list[AnyRow]]:
    """By measure id, its criteria's id, wording and rubric_version_id."""
    found = defaultdict(list)
    for row in conn.execute(select(*t.criterion.c["measure_id", "id", "wording", "rubric_version_id"])):
        found[row.measure_id].append(row)
    return found


@once_per_read
def _rounds(conn: Connection, sample_ids: tuple[int, ...]) -> list[int]:
    return list(conn.scalars(select(t.review_round.c.id).where(t.review_round.c.sample_id.in_(sample_ids))))


@once_per_read
def _people(conn: Connection) -> dict[int, str]:
    return {person_id: name for person_id, name in conn.execute(select(*t.person.c["id", "name"]))}


@once_per_read
def _judges(conn: Connection, dataset_id: int) -> tuple[dict[int, int], dict[int, str]]:
    """The judge version of each run that counts, and each version's label."""
    query = select(t.run.c.id.label("run_id"), *t.judge_version.c["id", "name", "number"])
    query = query.select_from(t.sample.join(t.run).join(t.judge_version))
    runs = conn.execute(query.where(t.sample.c.dataset_id == dataset_id, t.run.c.purpose == "judge")).all()
    return {run.run_id: run.id for run in runs}, {run.id: judge_label(run.name, run.number) for run in runs}


def _calls(
    conn: Connection, run_ids: list[int], criterion_ids: list[int], only: Sequence[int] | None
) -> pd.DataFrame:
    """A pair's rating combines both orders. The calls have them apart."""
    own = t.judge_call.c
    query = select_said(t.judge_call).add_columns(own.run_id, (own.shown == "BA").label("swapped"))
    query = query.where(own.criterion_id.in_(criterion_ids), own.repeat == 0, own.outcome.is_not(None))
    if only is None:
        return read_columns(conn, query.where(own.run_id.in_(run_ids))).sort_values("id")
    return read_columns(conn, query.where(own.subject_id.in_(only))).sort_values("id")


def _without_seen(conn: Connection, dataset_id: int, measure: Measure, table: pd.DataFrame) -> pd.DataFrame:
    """A judge whose prompt was made from an expert's rating gets no credit on that question."""
    for version_id, shown in load_seen(conn, measure.id).items():
        own = table["subject"][(table["kind"] == "judge") & (table["source_id"] == version_id)]
        catalogue = load_catalogue(conn, dataset_id)
        seen = among(catalogue.groups(own.tolist()), catalogue.groups(list(shown)).dropna())
        skipped = "skipped", np.nan, WORKED_EXAMPLE
        table.loc[own.index[seen.to_numpy()], ["outcome", "value", "reason"]] = skipped
    return table
