"""Limits on the size of files stand in for a full disk."""

import pytest
from sqlalchemy import event

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.runs import Plan
from reviewkit.services import runs, workspace
from reviewkit.worker import loop
from tests.factories import answer_rows, jsonl, make_dataset, make_rubric
from tests.fakes.judges import FakeChat, make_judge, verdict
from tests.faults.processes import room_for, run


def refusal(*arguments, room):
    done = run(*arguments, first=room_for(room))
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


def test_an_import_that_does_not_fit_stores_nothing_and_works_once_there_is_room(ctx, cli, home, tmp_path):
    make_dataset(ctx, 3)
    before = cli("dataset", "list", "--json").json
    (tmp_path / "more.jsonl").write_text(
        jsonl(row | {"answer": "word " * 400} for row in answer_rows(2_000)[3:])
    )
    command = "import", tmp_path / "more.jsonl", "--dataset", "answers"
    assert "disk" in refusal(*command, room=max(path.stat().st_size for path in home.iterdir()) + 100_000)
    assert cli("dataset", "list", "--json").json == before
    assert cli(*command, "--json").json["answers"] == 1_997


def test_an_export_that_does_not_fit_says_so_and_keeps_the_earlier_file(ctx, tmp_path):
    make_dataset(ctx, 1_000)
    out = tmp_path / "exports" / "items.jsonl"
    out.parent.mkdir()
    out.write_text("earlier")
    said = refusal("export", "items", "--dataset", "answers", "--out", out, room=50_000)
    assert f"Cannot write {out}" in said
    assert [path.read_text()[:20] for path in out.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize("share", [0.1, 0.9], ids=["for its tables", "for its rows"])
def test_a_backup_without_room_names_its_file_and_leaves_none(ctx, cli, tmp_path, share):
    make_dataset(ctx, 3_000)
    cli("workspace", "backup", tmp_path / "whole.db")
    out = tmp_path / "backups" / "today.db"
    out.parent.mkdir()
    room = int(share * (tmp_path / "whole.db").stat().st_size)
    assert f"Cannot write {out}" in refusal("workspace", "backup", out, room=room)
    assert list(out.parent.iterdir()) == []


def test_a_workspace_that_cannot_be_written_to_can_be_backed_up(ctx, cli, tmp_path, monkeypatch):
    make_dataset(ctx, 3)
    event.listen(ctx.db.engine, "checkout", lambda connection, *_: connection.execute("PRAGMA query_only=ON"))
    with pytest.raises(ReviewkitError, match="is complete"):
        workspace.backup(ctx, tmp_path / "rescue.db")
    monkeypatch.setenv("REVIEWKIT_HOME", str(tmp_path / "elsewhere"))
    cli("workspace", "restore", tmp_path / "rescue.db")
    assert "answers" in cli("dataset", "list").out


def test_a_run_keeps_the_replies_it_paid_for_until_there_is_room(ctx, monkeypatch, caplog):
    def limit(connection, *_):
        full = "disk is full" not in caplog.text  # SQLite never sets the limit below the present size
        connection.execute(f"PRAGMA max_page_count = {1 if full else 10**9}")

    monkeypatch.setattr(loop, "RETRY_SECONDS", 0.01)
    with FakeChat(lambda _: verdict(4, "Long reasoning. " * 1_000)) as fake:
        judge, rubric = make_judge(ctx, fake, monkeypatch), make_rubric(ctx)
        plan = Plan(dataset_id=make_dataset(ctx, 10), judge_version_id=judge.id, rubric_version_id=rubric.id)
        started = runs.start(ctx, plan)
        event.listen(ctx.db.engine, "checkout", limit)
        shown = []
        loop.wait_for(ctx, started.id, lambda: shown.append(loop.Worker.trouble))
    assert any("disk is full" in each for each in shown) and not shown[-1]
    assert runs.get(ctx, started.id).outcomes["scored"] == len(fake.requests) == 10
