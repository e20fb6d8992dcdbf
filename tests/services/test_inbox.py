"""Ratings that arrive while a long change holds the SQLite file."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import update

from reviewkit.db import tables as t
from reviewkit.services import reviews
from reviewkit.services.keypresses import empty_inbox
from tests.factories import history, make_dataset, make_person, make_round, make_rubric, op, queue_of


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture(params=["this process", "another process"])
def long_change(ctx, request):
    @contextmanager
    def elsewhere():
        with closing(sqlite3.connect(ctx.db.engine.url.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    return ctx.db.write if request.param == "this process" else elsewhere


@pytest.fixture
def desk(ctx):
    version = make_rubric(ctx)
    queue = queue_of(ctx, make_round(ctx, make_dataset(ctx, 3), version))
    return queue, reviews.window(ctx, queue).cards[0], version.criteria[0]


def test_a_rating_is_kept_and_the_next_cards_still_come(ctx, desk, long_change):
    queue, card, quality = desk
    ops = [op(card, quality, 2)]
    with long_change():
        for _ in range(2):
            receipt, window = reviews.exchange(ctx, queue, ops, None, ())
        empty_inbox(ctx.db)
        assert (receipt.kept, receipt.saved, len(window.cards), history(ctx)) == ([ops[0]["id"]], [], 3, [])
    assert reviews.submit(ctx, ops).saved == [ops[0]["id"]]
    assert (history(ctx), ctx.db.inbox.waiting()) == ([2], [])


def test_a_later_correction_stays_the_last_word(ctx, desk, long_change):
    _, card, quality = desk
    with long_change():
        reviews.submit(ctx, [op(card, quality, 2), op(card, quality, 3)])
    reviews.submit(ctx, [op(card, quality, 4)])
    assert history(ctx) == [2, 3, 4]


def test_a_kept_rating_outlives_its_tab_and_its_server(ctx, desk, long_change, cli):
    _, card, quality = desk
    with long_change():
        reviews.submit(ctx, [op(card, quality, 5)])
    cli("dataset", "list")
    assert history(ctx) == [5]


def test_the_inbox_lets_nothing_in_that_a_save_would_refuse(ctx, desk, long_change):
    _, card, quality = desk
    stranger = make_person(ctx, "someone else")
    with long_change():
        reviews.submit(stranger, [op(card, quality, 1)])
        receipt = reviews.submit(ctx, [{"id": "short"}, op(card, quality, 9), op(card, quality, 3)])
    empty_inbox(ctx.db)
    assert (list(receipt.rejected), history(ctx)) == (["short"], [3])


def test_ratings_kept_for_one_workspace_never_reach_another(ctx, desk):
    _, card, quality = desk
    with ctx.db.write() as conn:
        reviews.submit(ctx, [op(card, quality, 1)])
        conn.execute(update(t.workspace).values(uid="another"))
    empty_inbox(ctx.db)
    assert (history(ctx), ctx.db.inbox.waiting()) == ([], [])


def test_a_kept_note_never_comes_back_over_a_newer_one(ctx, desk, monkeypatch):
    queue, card, _ = desk
    with ctx.db.write():
        reviews.submit(ctx, [{"id": "note-0001", "card": card.id, "note": "old"}])
    remove = ctx.db.inbox.remove

    def after_a_colleagues_save(delivered):
        monkeypatch.setattr(ctx.db.inbox, "remove", remove)
        empty_inbox(ctx.db)
        remove(delivered)

    monkeypatch.setattr(ctx.db.inbox, "remove", after_a_colleagues_save)
    reviews.submit(ctx, [{"id": "note-0002", "card": card.id, "note": "new"}])
    assert reviews.window(ctx, queue).cards[0].note == "new"


def test_an_id_used_twice_holds_up_nobody(ctx, desk):
    queue, first, quality = desk
    second, saved = reviews.window(ctx, queue).cards[1], op(first, quality, 1)
    reviews.submit(ctx, [saved])
    with ctx.db.write():
        reviews.submit(ctx, [saved | {"card": second.id}, op(second, quality, 2)])
    empty_inbox(ctx.db)
    assert (history(ctx), ctx.db.inbox.waiting()) == ([1, 2], [])
