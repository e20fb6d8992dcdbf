import hashlib
import html
import re
import shlex

import pytest

from reviewkit import demo
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import datasets, rounds
from reviewkit.services.signoff import evaluations
from tests.factories import make_dataset, make_rubric, rate_all
from tests.fakes.judges import FakeChat, make_judge, run_judge, section, verdict
from tests.signoff import Study, careless, number

JUDGE = "bot <b>'s"


def recompute(cli, folder, monkeypatch, stored):
    """Run the report's own commands beside its ratings, and compare what they give with what was stored."""
    monkeypatch.chdir(folder)
    page = (folder / "report.html").read_text()
    assert hashlib.sha256((folder / "ratings.csv").read_bytes()).hexdigest() in page
    first, *gates = html.unescape(
        re.search(r'<pre id="commands">(.*?)</pre>', page, re.DOTALL)[1]
    ).splitlines()

    figures = cli(*shlex.split(first)[1:], "--json").json["metrics"][stored.criterion]["judges"][stored.judge]
    kappa = stored.findings.statistics[0][1]
    assert [kappa.value, kappa.low, kappa.high] == rounded(figures[figures["headline"]])
    for command, part in zip(gates, stored.findings.parts, strict=True):
        result = part.result
        again = cli(*shlex.split(command)[1:], "--json", code=int(result.decision != "trusted")).json[
            "metrics"
        ][part.metric]
        for key in ("decision", "more_ratings", "n", "looks"):
            assert again[key] == getattr(result, key)
        assert [rounded(c["figure"]) for c in again["checks"]] == [
            rounded(vars(c.figure)) for c in result.checks
        ]


def rounded(figure):
    return [figure[key] and round(figure[key], 3) for key in ("value", "low", "high")]


def test_the_reports_commands_recompute_a_weighted_sliced_second_look(ctx, cli, tmp_path, monkeypatch):
    study = Study.start(ctx, size=50, stratify_by="topic", equal_strata=True)
    study.score(JUDGE, lambda n: careless(n) if n % 7 == 0 else n % 5 + 1)
    this = "--dataset", "answers", "--metric", "Quality", "--judge", JUDGE
    cli("signoff", "limits", *this[:4], "--min-kappa", "0.7", "--slice", "topic=common,0.5")
    assert cli("gate", *this, "--json", code=1).json["metrics"]["Quality"]["decision"] == "undecided"
    assert "Added 30 items" in cli("signoff", "more", *this, "--size", 30).out
    study.rate()
    stored = study.evaluate(JUDGE)
    study.score(JUDGE, careless)  # the file holds the ratings as they were

    out = tmp_path / "evidence"
    assert "--unseal" in cli("signoff", "report", *this, "--out", out).err
    page = (out / "report.html").read_text()
    assert study.sample.sealed and not (out / "ratings.csv").exists()
    assert JUDGE not in page and "out of date" in page and page.count("data:image/svg+xml") == 5
    assert not re.search(r"https?:|<script|Question \d", page)

    cli("signoff", "report", *this, "--out", out / "report.html" / "x", "--unseal", code=2)
    assert study.sample.sealed
    assert "for good" in cli("signoff", "report", *this, "--out", out, "--unseal").err
    assert stored.look == 2
    recompute(cli, out, monkeypatch, stored)


@pytest.mark.parametrize("swayed", [False, True])
def test_a_judge_of_pairs_must_be_consistent(ctx, cli, tmp_path, monkeypatch, swayed):
    def longer_wins(question, a, b):
        return (len(a) > len(b)) == bool(number(question) % 2)

    def script(prompt):
        question, a, b = (section(prompt, tag) for tag in ("question", "answer_a", "answer_b"))
        first = longer_wins(question, a, b) or (swayed and number(question) % 4 < 2)
        return verdict("A is better" if first else "B is better")

    dataset_id, version = make_dataset(ctx, 70, ("alpha", "beta")), make_rubric(ctx, PREFERENCE)
    plan = rounds.Plan(version.id, [ctx.person_id])
    round_ = rounds.start(ctx, dataset_id, Design(mode="pair", size=60, sealed=True), plan)
    rate_all(
        ctx, round_, lambda item, _: 1 if longer_wins(item.prompt, *(r.text for r in item.responses)) else -1
    )
    this = "--dataset", "answers", "--metric", PREFERENCE.name, "--judge", "Scripted"
    cli("signoff", "limits", *this[:4], "--min-kappa", "0.1", "--max-failures", "0.1")
    with FakeChat(script) as fake:
        judge = make_judge(ctx, fake, monkeypatch)
        assert "still to score 60" in cli("gate", *this, code=2).err
        run = run_judge(ctx, judge, dataset_id, version, sample_id=round_.sample_id)
    assert run.outcomes["scored"] == 120, run.reason
    checks = cli("gate", *this, "--json", code=int(swayed)).json["metrics"][PREFERENCE.name]["checks"]
    assert [check["name"] for check in checks if check["result"] != "passed"] == ["consistency"] * swayed
    cli("signoff", "report", *this, "--out", tmp_path, "--unseal")
    recompute(cli, tmp_path, monkeypatch, evaluations.history(ctx, dataset_id)[0])


def test_the_demo_can_be_decided_at_once_and_its_criteria_share_a_look(ctx, cli, tmp_path, monkeypatch):
    demo.load(ctx)
    this = "--dataset", demo.DATASET, "--judge", "Simulated careful judge"
    assert cli("signoff", "status", *this[:2], "--json").json == {"evaluations": [], "approvals": []}
    for _ in range(2):
        metrics = cli("gate", *this, "--json").json["metrics"]
        assert {name: each["looks"] for name, each in metrics.items()} == {
            "Correctness": 1,
            "Faithfulness": 1,
        }
    out = cli("gate", *this[:3], "Simulated lenient judge", code=1).out
    assert "look 2" in out and re.search("have no limits: .*Preference", out)
    assert "self-approval" in cli("signoff", "approve", *this, "--metric", "Correctness").out
    assert "Approved" in cli("signoff", "status", *this[:2]).out
    cli("signoff", "report", *this, "--metric", "Correctness", "--out", tmp_path, "--unseal")
    recompute(cli, tmp_path, monkeypatch, evaluations.history(ctx, datasets.find(ctx, demo.DATASET).id)[0])


def test_drift_turns_the_gate_red(ctx, cli):
    study = Study.start(ctx, size=0)
    this = "--dataset", "answers", "--metric", "Quality", "--judge", "bot"
    cli("signoff", "seal", *this[:4], "--size", 80)
    study.rate()
    study.score()
    cli("gate", *this)
    cli("signoff", "approve", *this)
    cli("signoff", "recheck", *this)
    assert "still to give" in cli("signoff", "recheck", *this, code=2).err
    study.rate(score=careless)
    assert "Drifted" in cli("signoff", "recheck", *this, code=1).out
    assert "drifted" in cli("gate", *this, code=1).out
    cli("signoff", "limits", *this[:4], "--min-kappa", 0.5)
    assert "drifted" in cli("gate", *this, code=1).out
    assert "drifted" in cli("signoff", "approve", *this, code=2).err


def test_bad_input_is_named(ctx, cli):
    study = Study.start(ctx, size=0)
    this = "--dataset", "answers", "--metric", "Quality", "--judge", "baseline"
    for arguments, message in [
        (("gate", *this), "signoff seal"),
        (("gate", *this, "--min-kappa", 0.1), "keeps its own limits"),
        (("gate", "--judge", "bot"), "either"),
        (("gate", "ratings.csv", "--judge", "bot"), "--min-kappa"),
        (("signoff", "limits", *this[:4], "--max-let-through", 10), "max_let_through"),
        (("signoff", "limits", *this[:4], "--min-consistency", 0.8), "no orders"),
        (("signoff", "limits", *this[:4], "--slice", "topic=nope"), "common, rare"),
        (("signoff", "limits", *this[:4], "--slice", "topic"), "not a slice"),
        (("signoff", "seal", *this[:4], "--size", 3), "at least 10"),
    ]:
        assert message in cli(*arguments, code=2).err
    assert rounds.list_rounds(ctx, study.dataset_id)[0].name == "Round 1"
