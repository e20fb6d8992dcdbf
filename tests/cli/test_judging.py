import subprocess
import sys

import pytest

from tests.factories import make_dataset
from tests.fakes.judges import Error, FakeConverse, section, verdict

DATASET = "--dataset", "answers"


@pytest.fixture
def fake(ctx, monkeypatch):
    make_dataset(ctx, 4)
    with FakeConverse(
        lambda prompt: "Hm." if "0" in section(prompt, "answer") else verdict("Pass")
    ) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def test_a_judge_is_written_tried_run_and_retried(cli, fake, tmp_path):
    assert cli("judge", "save", "Mine", "--model", "m").out == "Saved Mine.\n"
    template = tmp_path / "prompt.txt"
    template.write_text(cli("judge", "show", "Mine").out)
    assert "Nothing changed" in cli("judge", "save", "Mine", "--prompt", template).out
    template.write_text("Be strict.\n" + template.read_text(), encoding="utf-8-sig")
    assert cli("judge", "save", "Mine", "--prompt", template, "--json").json["judge"] == "Mine v2"
    assert len(cli("judge", "list", "--json").json) == 3
    assert cli("judge", "try", "Mine", *DATASET, "--prompt-only").out.startswith("Be strict.")
    assert cli("run", "start", "Mine", *DATASET, "--estimate", "--json").json["calls"] == 4
    assert fake.requests == []
    assert "Acceptable: Pass." in cli("judge", "try", "Mine", *DATASET, "--item", "q2").out

    run = cli("run", "start", "Mine", *DATASET, "--wait", "--json").json
    assert (run["status"], run["outcomes"]["scored"], run["outcomes"]["failed"]) == ("done", 3, 1)
    assert "Hm." in cli("run", "failures", run["id"]).out
    fake.script = lambda _: verdict("Fail")
    assert "4 scored" in cli("run", "retry", run["id"], "--wait").out
    assert cli("run", "list", "--json").json[0]["failed"] == 0


def test_a_run_that_pauses_exits_1_and_says_why(cli, fake):
    cli("judge", "save", "Mine", "--model", "m")
    fake.script = lambda _: Error(403, "Expired.", "ExpiredTokenException")
    assert "aws sso login" in cli("run", "start", "Mine", *DATASET, "--wait", code=1).out
    assert "reviewkit run wait 1" in cli("run", "resume", 1).err
    assert "is paused" in cli("run", "pause", 1).out
    assert "is cancelled" in cli("run", "cancel", 1).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("judge", "save", "Mine"), "Name the model"),
        (("judge", "save", "Mine", "--model", "m", "--endpoint", "local"), "REVIEWKIT_ENDPOINTS__LOCAL__URL"),
        (("judge", "try", "baseline", *DATASET, "--item", "nope"), "no item “nope”"),
        (("run", "start", "Nobody", *DATASET), "no judge called"),
        (("run", "start", "baseline", *DATASET, "--pairs"), "two systems"),
        (("run", "start", "baseline", *DATASET, "--concurrency", 0), "concurrency"),
        (("run", "wait", 7), "does not exist"),
    ],
)
def test_bad_input_gets_a_sentence(cli, fake, arguments, message):
    assert message in cli(*arguments, code=2).err


def test_an_idle_worker_loads_no_heavy_library():
    code = (
        "import sys, reviewkit.worker.loop; print(*{'pandas', 'boto3', 'openai', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
