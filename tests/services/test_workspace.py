import secrets
import sqlite3
import sys
import threading
from contextlib import closing

import pytest
from sqlalchemy import func, select

from reviewkit import demo
from reviewkit.db import tables as t
from reviewkit.db import transfer
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.settings import Settings
from reviewkit.services import access, datasets, people, reviews, workspace
from reviewkit.services.context import add, open_workspace
from tests.factories import make_dataset, make_round, make_rubric, op, queue_of
from tests.team import make_team, token_of

on_sqlite = pytest.mark.parametrize("engine", ["sqlite"])
on_postgres = pytest.mark.parametrize("engine", ["postgres"])


@pytest.fixture
def opened():
    """Opens further workspaces, and closes them afterwards."""
    contexts = []
    yield lambda **settings: contexts.append(open_workspace(Settings(**settings))) or contexts[-1]
    for each in contexts:
        each.db.engine.dispose()


def contents(ctx, *without):
    with ctx.db.read() as conn:
        return {
            table.name: conn.execute(table.select().order_by(*table.primary_key)).all()
            for table in t.metadata.sorted_tables
            if table.name not in without
        }


def test_a_backup_restores_everything_but_the_ways_in(ctx, tmp_path, opened):
    demo.load(ctx)
    make_team(ctx)
    before = contents(ctx, "credential", "workspace")
    workspace.backup(ctx, tmp_path / "backup.db")
    written = (tmp_path / "backup.db").read_bytes()
    digests = [row.digest.encode() for row in contents(ctx)["credential"]]
    assert digests and not any(digest in written for digest in digests)
    assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0
    assert {path.name for path in tmp_path.iterdir()} <= {"backup.db", "home"}

    fresh = opened(home=tmp_path / "fresh", database_url=None)
    workspace.restore(fresh, tmp_path / "backup.db")
    after = contents(fresh)
    assert after["audit_event"].pop().action == "workspace.restore"
    assert after.pop("credential") == []
    (restored,), (original,) = after.pop("workspace"), contents(ctx)["workspace"]
    assert restored.team and restored.uid != original.uid
    assert after == before
    assert (tmp_path / "backup.db").read_bytes() == written


@on_postgres  # SQLite makes its own copy, in one statement
def test_a_backup_holds_one_moment_while_people_go_on_rating(ctx, tmp_path, monkeypatch):
    queue = queue_of(ctx, make_round(ctx, make_dataset(ctx, 40), make_rubric(ctx)))
    cards, (criterion,) = reviews.window(ctx, queue).cards, reviews.form(ctx, queue).criteria
    reviews.submit(ctx, [op(cards.pop(), criterion, 3)])
    write = transfer._write

    def write_after_a_rating(conn, table, batches):
        if table in (t.assignment, t.rating):
            rating = threading.Thread(target=reviews.submit, args=(ctx, [op(cards.pop(), criterion, 3)]))
            rating.start()
            rating.join()
        write(conn, table, batches)

    monkeypatch.setattr(transfer, "_write", write_after_a_rating)
    workspace.backup(ctx, tmp_path / "backup.db")
    with closing(sqlite3.connect(tmp_path / "backup.db")) as file:
        assert file.execute("SELECT sum(done), (SELECT count(*) FROM rating) FROM assignment").fetchone() == (
            1,
            1,
        )
    assert len(contents(ctx)["rating"]) == 3


def test_restore_refuses_other_files_and_a_workspace_in_use_and_backup_overwrites_nothing(ctx, tmp_path):
    make_dataset(ctx)
    workspace.backup(ctx, tmp_path / "backup.db")
    whole, before = (tmp_path / "backup.db").read_bytes(), contents(ctx)
    for data, message in [
        (b"", "not a"),
        (b"a,b\n" * 99, "not a"),
        (whole[:50_000], "damaged"),
        (whole, "already"),
    ]:
        (tmp_path / "given.db").write_bytes(data)
        with pytest.raises(ReviewkitError, match=message):
            workspace.restore(ctx, tmp_path / "given.db")
    for path, message in [("given.db", "exists already"), ("missing/backup.db", "Cannot write")]:
        with pytest.raises(ReviewkitError, match=message):
            workspace.backup(ctx, tmp_path / path)
    assert contents(ctx) == before


@on_sqlite
def test_a_move_keeps_every_row_and_session_and_reuses_no_id(ctx, postgres, opened):
    demo.load(ctx)
    make_team(ctx)
    cookie = access.join(ctx.db, ctx.settings, token_of(access.invite(ctx, "Invitee")))
    deleted = make_dataset(ctx, name="deleted")
    datasets.delete_dataset(ctx, deleted)
    workspace.move(ctx, postgres)

    moved, second_process = opened(database_url=postgres), opened(database_url=postgres)
    assert contents(moved) == contents(ctx)
    assert make_dataset(moved, name="new") == deleted + 1
    make_round(moved, deleted + 1, make_rubric(moved))
    invitee = access.by_cookie(second_process.db, ctx.settings, cookie)
    assert people.me(invitee).name == "Invitee"
    access.revoke(moved, invitee.person_id)
    assert not invitee.roles()

    before = contents(moved), contents(ctx)
    with pytest.raises(ReviewkitError, match="already holds"):
        workspace.move(ctx, postgres)
    assert (contents(moved), contents(ctx)) == before


@on_sqlite
def test_a_move_that_fails_leaves_the_target_empty_and_nul_does_not_stop_one(ctx, postgres, opened):
    with ctx.db.write() as conn:
        add(conn, t.dataset, name="a\0b", content_tag="")
        long = add(conn, t.dataset, name=secrets.token_hex(5_000), content_tag="")
    with pytest.raises(ReviewkitError, match="refused a row of “dataset”"):
        workspace.move(ctx, postgres)
    datasets.delete_dataset(ctx, long)
    workspace.move(ctx, postgres)
    assert [row.name for row in contents(opened(database_url=postgres))["dataset"]] == ["a�b"]


@on_postgres
def test_a_copy_that_loses_rows_is_not_kept(ctx, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "insert_rows", lambda *_: None)
    with pytest.raises(ReviewkitError, match="incomplete"):
        workspace.backup(ctx, tmp_path / "backup.db")
    assert list(tmp_path.iterdir()) == []


@on_postgres
@pytest.mark.parametrize(
    ("name", "message"), [("a\0b", "NUL"), (secrets.token_hex(5_000), "too long")], ids=["nul", "long"]
)
def test_text_that_postgresql_cannot_hold_gets_a_sentence(ctx, name, message):
    with pytest.raises(ReviewkitError, match=message), ctx.db.write() as conn:
        add(conn, t.dataset, name="fine", content_tag="")
        add(conn, t.dataset, name=name, content_tag="")
    assert ctx.db.scalar(select(func.count()).select_from(t.dataset)) == 0


@on_sqlite
@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://me:hunter2@127.0.0.1:9/x", "not available"),
        ("postgresql://me:a@hunter2@127.0.0.1:9/x", "%40"),
        ("postgresql://me:hunter2@127.0.0.1:9/x?colour=red", "cannot hold"),
        ("mysql://me:hunter2@127.0.0.1:9/x", "must look like"),
    ],
)
def test_a_bad_database_url_is_explained_without_its_password(engine, url, message):
    with pytest.raises(ReviewkitError, match=message) as refused:
        open_workspace(Settings(database_url=url))
    assert "hunter2" not in str(refused.value)


@on_sqlite
def test_a_missing_driver_says_what_to_install(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ReviewkitError, match=r"reviewkit\[team\]"):
        open_workspace(Settings(database_url="postgresql://127.0.0.1:9/x"))
