"""SIGKILL at the worst moment. Rating is in browser/test_rating_under_stress, runs in services/test_runs."""

import shutil
from signal import SIGKILL

import pytest

from reviewkit.db import migrations
from tests.factories import answer_rows, current, jsonl, make_dataset, make_round, make_rubric, rate_all
from tests.fakes.bedrock import EVALUATOR, ROLE, bedrock_fixture  # noqa: F401
from tests.faults.processes import kill_before_commit, run

both_engines = pytest.mark.parametrize("engine", ["sqlite", "postgres"])


@both_engines
def test_a_killed_import_shows_all_or_nothing_and_can_be_repeated(ctx, cli, tmp_path):
    make_dataset(ctx, 3)
    rows = [
        row | {"rater": "r1", "kind": "human", "score": n % 5 + 1} for n, row in enumerate(answer_rows(3_000))
    ]
    (tmp_path / "rated.jsonl").write_text(jsonl(rows))
    command = "import", tmp_path / "rated.jsonl", "--dataset", "answers"
    before, after_kills, commit = cli("dataset", "list", "--json").json, [], 1
    while (done := run(*command, first=kill_before_commit(commit))).returncode == -SIGKILL:
        after_kills.append(cli("dataset", "list", "--json").json)
        commit *= 2
    assert done.returncode == 0, done.stderr

    whole = cli("dataset", "list", "--json").json
    assert after_kills[0] == before != whole
    assert all(seen in (before, whole) for seen in after_kills)
    cli("export", "ratings", "--dataset", "answers", "--out", tmp_path / "out.jsonl")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == len(rows)
    assert "Nothing was new" in cli(*command).out


@both_engines
def test_a_first_start_that_was_killed_starts_again(cli, engine, request, monkeypatch):
    if engine == "postgres":
        monkeypatch.setenv("REVIEWKIT_DATABASE_URL", request.getfixturevalue("postgres"))
    for moment in ("CREATE TABLE rating", "INSERT INTO workspace"):
        assert run("dataset", "list", first=kill_before_commit(after=moment)).returncode == -SIGKILL
    assert len(cli("people", "list", "--json").json) == 1


@both_engines
def test_a_killed_upgrade_leaves_the_old_workspace_and_can_be_repeated(ctx, cli, tmp_path):
    dataset_id = make_dataset(ctx, 3)
    rate_all(ctx, make_round(ctx, dataset_id, make_rubric(ctx)), lambda *_: 2)
    folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    (folder / "versions" / "9000_next_release.py").write_text(
        "from alembic import op\n"
        f"revision, down_revision = '9000', '{max(folder.glob('versions/[0-9]*.py')).name[:4]}'\n"
        "def upgrade():\n"
        "    op.execute('ALTER TABLE rating ADD COLUMN extra INTEGER')\n"
        "    op.execute('UPDATE rating SET value = value + 1')\n"
    )
    next_release = f"from reviewkit.db import migrations as m; m.FOLDER = m.Path({str(folder)!r})\n"

    killed = run("dataset", "list", first=next_release + kill_before_commit(after="UPDATE rating"))
    assert killed.returncode == -SIGKILL
    assert "answers" in cli("dataset", "list").out
    assert current(ctx, dataset_id)["value"].tolist() == [2, 2, 2]
    assert run("dataset", "list", first=next_release).returncode == 0
    with ctx.db.read() as conn:
        assert conn.exec_driver_sql("SELECT value FROM rating").scalars().all() == [3, 3, 3]


def test_a_submission_that_is_killed_again_and_again_pays_for_one_job(ctx, cli, bedrock):
    dataset_id = make_dataset(ctx, 3)
    make_rubric(ctx)
    command = ["bedrock", "submit", "--dataset", "answers", "--job-type", "rag", "--metric", "Quality"]
    command += ["--role-arn", ROLE, "--s3-uri", bedrock.s3_uri, "--evaluator", EVALUATOR, "--wait", "--json"]
    moments = {
        "INSERT INTO bedrock_job": (0, []),  # queueing it
        "arn=?": (1, ["starting"]),  # Bedrock has taken it, and we have not noted that
        "INSERT INTO run": (1, ["importing"]),  # storing its scores
    }
    for moment, expected in moments.items():
        assert run(*command, first=kill_before_commit(after=moment)).returncode == -SIGKILL
        assert (
            len(bedrock.jobs),
            [row["status"] for row in cli("bedrock", "list", "--json").json],
        ) == expected

    assert cli(*command).json["status"] == "done"
    assert (len(bedrock.jobs), len(cli("bedrock", "list", "--json").json)) == (1, 1)
    assert len(current(ctx, dataset_id)) == 3
