"""Practice and gold items: those whose right answer experts have already settled on an open sample."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.tables.base import to_json
from reviewkit.domain.errors import ReviewkitError
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import fetch
from reviewkit.services.rubrics import load_version
from reviewkit.services.samples import member_ids

if TYPE_CHECKING:  # it loads SciPy, which most users of rounds do not need
    from reviewkit.services.opinions import Opinions

MAX_KNOWN = 100


def choose_known(
    conn: Connection, round_id: int, people: Sequence[int], practice: int, gold: int
) -> pd.DataFrame:
    """Assignments, with a `place` in the queue: before 0 for practice, and spread from 0 to 1 for gold.

    Nobody gets an item that they have met, so a reviewer of the earlier rounds may get fewer.
    """
    from reviewkit.services.opinions import load_opinions

    if not (0 <= practice <= MAX_KNOWN and 0 <= gold <= MAX_KNOWN):
        raise ReviewkitError(f"Ask for 0 to {MAX_KNOWN} practice items, and 0 to {MAX_KNOWN} gold items.")
    round_ = fetch(conn, t.review_round, round_id)
    sample, version = fetch(conn, t.sample, round_.sample_id), load_version(conn, round_.rubric_version_id)
    criteria = version.criteria_for(sample.mode)
    right = pd.DataFrame(
        {c.id: load_opinions(conn, sample.dataset_id, version, c).right_answers for c in criteria}
    )
    readable = load_catalogue(conn, sample.dataset_id).of(sample.mode).query("has_content").index
    right = right[right.index.isin(readable) & ~right.index.isin(member_ids(conn, sample.id))]
    rng = np.random.default_rng()  # unseeded, so that nobody can work out where the gold lies
    candidates, met = _varied(right, rng), _met(conn, sample.dataset_id, people)
    rows: list[tuple[int, int, str, float]] = []
    for person in people:
        fresh = list(islice((each for each in candidates if each not in met[person]), practice + gold))
        first = len(fresh) * practice // (practice + gold)
        rows += [(each, person, "practice", n - first) for n, each in enumerate(fresh[:first])]
        hidden = rng.permutation(fresh[first:]).tolist()
        rows += [(each, person, "gold", (n + rng.random()) / len(hidden)) for n, each in enumerate(hidden)]
    if not rows:
        raise ReviewkitError(
            "Practice and gold items need answers that experts agreed on, or that were adjudicated, in "
            "an earlier open round. There are none outside this sample that these reviewers have not met. "
            "Start without them."
        )
    chosen = pd.DataFrame(rows, columns=["subject_id", "person_id", "purpose", "place"])
    ids = chosen["subject_id"].unique().tolist()
    earlier = explained([load_opinions(conn, sample.dataset_id, version, c, notes_on=ids) for c in criteria])
    return chosen.assign(earlier=[to_json(earlier[each]) for each in chosen["subject_id"]])


def _varied(right: pd.DataFrame, rng: np.random.Generator) -> list[int]:
    """Those settled on most criteria first, each kind of answer in turn: always passing must not do well."""
    right = right.sample(frac=1, random_state=rng)
    turn = right.groupby(list(right.columns), dropna=False).cumcount()
    return list(right.index[np.lexsort((turn, right.isna().sum(axis=1)))])


def _met(conn: Connection, dataset_id: int, people: Sequence[int]) -> dict[int, set[int]]:
    query = select(t.assignment.c.person_id, t.assignment.c.subject_id).select_from(
        t.assignment.join(t.review_round).join(t.sample)
    )
    met: dict[int, set[int]] = defaultdict(set)
    for person, subject in conn.execute(
        query.where(t.sample.c.dataset_id == dataset_id, t.assignment.c.person_id.in_(people))
    ):
        met[person].add(subject)
    return met


def explained(criteria: list["Opinions"]) -> dict[int, dict[str, list[dict[str, Any]]]]:
    """By subject and criterion id, the right answer with the fullest note of anyone who gave it."""
    from reviewkit.services.opinions import anonymous

    earlier: dict[int, dict[str, list[dict[str, Any]]]] = defaultdict(dict)
    for each in criteria:
        agreeing = each.ratings[each.ratings["value"] == each.ratings["subject"].map(each.right_answers)]
        for subject, said in anonymous(agreeing).items():
            earlier[subject][str(each.criterion_id)] = [max(said, key=lambda one: len(one["note"]))]
    return earlier
