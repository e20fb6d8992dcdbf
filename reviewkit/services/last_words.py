"""Each rater's last word on a criterion, as the ratings table's columns about the rating and the rater."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, read_columns
from reviewkit.domain.judge import judge_label
from reviewkit.domain.ratings import WORKED_EXAMPLE
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.measures import Measure
from reviewkit.services.memory import once_per_read
from reviewkit.services.revisions import load_revisions
from reviewkit.services.seen import load_seen

EARLIER_WORDING = " (earlier wording)"


def of_people(
    conn: Connection, dataset_id: int, measure: Measure, sample_ids: Sequence[int], only: Sequence[int] | None
) -> pd.DataFrame:
    """From the rounds on these samples. `only` keeps those subjects."""
    earlier = _wordings(conn, measure)
    rows = load_revisions(conn, dataset_id, "human", earlier, only)
    person, ruling = rows["person_id"].to_numpy(), rows["adjudicator"].to_numpy()
    wanted = np.isin(rows["round_id"], _rounds(conn, tuple(sample_ids)))
    keep = last_of(wanted, rows["subject_id"].to_numpy(), person, ruling)
    codes, people = pd.factorize(person[keep])
    names = _people(conn)
    return _table(
        *(rows, keep, "human"),
        rater=texts([names[each] for each in people.tolist()], codes),
        source_id=person[keep],
        adjudicator=ruling[keep],
        earlier_wording=_look_up(earlier, rows["criterion_id"])[keep].astype(bool),
    )


def of_judges(
    conn: Connection, dataset_id: int, measure: Measure, only: Sequence[int] | None
) -> pd.DataFrame:
    """From all the dataset's runs. On a pair, a judge has a word in each order.

    Scores given under earlier wording say nothing about today's prompt, so they are another judge's.
    """
    earlier, (versions, names) = _wordings(conn, measure), _judges(conn, dataset_id)
    if measure.criterion.mode == "pair":
        rows = _calls(conn, list(versions), list(earlier), only)
    else:
        rows = load_revisions(conn, dataset_id, "judge", earlier, only)
    judge, old = _look_up(versions, rows["run_id"]), _look_up(earlier, rows["criterion_id"])
    swapped = [rows["swapped"].to_numpy()] if "swapped" in rows else []
    keep = last_of(judge > 0, rows["subject_id"].to_numpy(), judge, old, *swapped)
    codes, raters = pd.factorize((judge * 2 + old)[keep])
    table = _table(
        *(rows, keep, "judge"),
        rater=texts([names[each // 2] + EARLIER_WORDING * (each % 2) for each in raters.tolist()], codes),
        source_id=judge[keep],
        adjudicator=np.zeros(len(keep), bool),
        earlier_wording=old[keep].astype(bool),
    )
    return _without_seen(conn, dataset_id, measure, table)


def texts(known: Sequence[str], codes: NDArray[Any]) -> pd.api.extensions.ExtensionArray:
    """A column of text from the place of each row's in `known`."""
    return pd.array(known, dtype="str").take(codes)


def _table(rows: pd.DataFrame, keep: NDArray[Any], kind: str, **columns: Any) -> pd.DataFrame:
    names = {
        "subject": "subject_id",
        "row_id": "id",
        "outcome": "outcome",
        "value": "value",
        "reason": "reason",
    }
    columns |= {name: rows[column].array.take(keep) for name, column in names.items()}
    swapped = rows["swapped"].to_numpy(int)[keep] if "swapped" in rows else np.zeros(len(keep), int)
    columns |= {"kind": texts([kind], np.zeros(len(keep), int)), "swapped": swapped}
    return pd.DataFrame(columns, copy=False)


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
    query = select(*own["id", "subject_id", "criterion_id", "outcome", "value", "reason", "run_id"])
    query = query.add_columns((own.shown == "BA").label("swapped"))
    query = query.where(own.criterion_id.in_(criterion_ids), own.repeat == 0, own.outcome.is_not(None))
    if only is None:
        return read_columns(conn, query.where(own.run_id.in_(run_ids))).sort_values("id")
    return read_columns(conn, query.where(own.subject_id.in_(only))).sort_values("id")


def _without_seen(conn: Connection, dataset_id: int, measure: Measure, judges: pd.DataFrame) -> pd.DataFrame:
    """A judge whose prompt was made from an expert's rating gets no credit on that question."""
    for version_id, shown in load_seen(conn, measure.id).items():
        catalogue, own = load_catalogue(conn, dataset_id), judges[judges["source_id"] == version_id]
        seen = among(catalogue.groups(own["subject"].tolist()), catalogue.groups(list(shown)).dropna())
        skipped = "skipped", np.nan, WORKED_EXAMPLE
        judges.loc[own.index[seen.to_numpy()], ["outcome", "value", "reason"]] = skipped
    return judges
