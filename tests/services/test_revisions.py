"""Ratings that are kept in memory must equal those in the database, whatever happened in between."""

import random

import pandas as pd
import pytest
from sqlalchemy import delete, insert, select

from reviewkit.db import tables as t
from reviewkit.services import datasets, evidence, revisions
from reviewkit.services.revisions import load_revisions
from tests.factories import import_files, rows_of


@pytest.fixture(autouse=True)
def settle_early(monkeypatch):
    monkeypatch.setattr(revisions, "_UNSETTLED", 3)


def score(ctx, dataset, items, value, metric="Quality"):
    rows = [
        f"q{n},{metric},{rater},{kind},{value}"
        for n in items
        for rater, kind in (("simulated", "human"), ("scripted", "judge"))
    ]
    text = "\n".join(["item_id,metric,rater,kind,score", *rows])
    return import_files(ctx, {"ratings.csv": text}, dataset, scale="1-5").dataset_id


def kept(ctx, dataset_id):
    with ctx.db.read() as conn:
        criteria = conn.scalars(select(t.criterion.c.id)).all()
        both = pd.concat(load_revisions(conn, dataset_id, kind, criteria) for kind in ("human", "judge"))
    return sorted(zip(both["id"], both["value"], strict=True))


def stored(ctx, dataset_id):
    own = {row.id for row in rows_of(ctx, t.subject) if row.dataset_id == dataset_id}
    return [(row.id, row.value) for row in rows_of(ctx, t.rating) if row.subject_id in own]


def test_it_follows_new_ratings_corrections_and_deleted_datasets(ctx):
    rng, known = random.Random(0), {}
    for _ in range(25):
        name = rng.choice("ab")
        if name in known and rng.random() < 0.15:
            datasets.delete_dataset(ctx, known.pop(name))
        else:
            items = rng.sample(range(12), rng.randint(1, 8))
            known[name] = score(ctx, name, items, rng.randint(1, 5), rng.choice(["Quality", "Tone"]))
        for dataset_id in known.values():
            assert kept(ctx, dataset_id) == stored(ctx, dataset_id)


def test_a_later_read_fetches_only_the_newest(ctx, monkeypatch):
    dataset_id = score(ctx, "a", range(50), 1)
    evidence.read_ahead(ctx)
    score(ctx, "a", [7], 2)
    fetched, read = [], revisions.read_columns
    monkeypatch.setattr(revisions, "read_columns", lambda *args: fetched.append(read(*args)) or fetched[-1])
    assert kept(ctx, dataset_id) == stored(ctx, dataset_id)
    assert sum(map(len, fetched)) == 3 + 2


@pytest.mark.parametrize("place", [0, -2])
def test_a_rating_that_is_committed_after_later_ones_is_found(ctx, place):
    dataset_id = score(ctx, "a", range(20), 1)
    late = rows_of(ctx, t.rating)[place]
    with ctx.db.write() as conn:
        conn.execute(delete(t.rating).filter_by(id=late.id))
    assert len(kept(ctx, dataset_id)) == 39
    with ctx.db.write() as conn:
        conn.execute(insert(t.rating), late._asdict())
    assert kept(ctx, dataset_id) == stored(ctx, dataset_id)


def test_ratings_that_were_read_and_then_undone_are_not_kept(ctx):
    dataset_id = score(ctx, "a", range(20), 1)
    again = [row._asdict() | {"revision": 2, "id": row.id + 100} for row in rows_of(ctx, t.rating)]
    with pytest.raises(ZeroDivisionError), ctx.db.write() as conn:
        conn.execute(insert(t.rating), [row | {"value": 5} for row in again])
        assert len(load_revisions(conn, dataset_id, "judge", [again[0]["criterion_id"]])) == 40
        raise ZeroDivisionError
    with ctx.db.write() as conn:
        conn.execute(insert(t.rating), again)
    assert {value for _, value in kept(ctx, dataset_id)} == {1}


def test_an_earlier_transaction_keeps_its_own_moment(ctx):
    dataset_id = score(ctx, "a", range(20), 1)
    with ctx.db.read() as conn:
        criteria = conn.scalars(select(t.criterion.c.id)).all()
        score(ctx, "a", range(20), 2)
        assert len(kept(ctx, dataset_id)) == 80
        assert load_revisions(conn, dataset_id, "human", criteria)["value"].tolist() == [1] * 20
    assert kept(ctx, dataset_id) == stored(ctx, dataset_id)
