from reviewkit import demo
from tests.factories import make_rubric

IN_DEMO = ("--dataset", demo.DATASET)


def test_a_round_is_started_reassigned_and_followed(ctx, cli):
    demo.load(ctx)
    known = ("--practice", 2, "--gold", 3, "--rubric", demo.loop.RUBRIC.name)
    cli("round", "start", *IN_DEMO, "--name", "R", "--size", 6, "--seed", 9, "--reviewer", "new", *known)
    assert "either" in cli("round", "reassign", "R", *IN_DEMO, code=2).err
    moved = cli("round", "reassign", "R", *IN_DEMO, "--from", "new", "--to", "newer", "--json").json
    assert moved == {"moved": 6, "stuck": 0}
    progress = cli("round", "progress", "R", *IN_DEMO, "--json").json
    assert progress == [
        {"reviewer": "newer", "assigned": 6, "done": 0, "skipped": 0, "practice": 0, "gold": 0}
    ]

    simulated = ("Simulated reviews", *IN_DEMO)
    first = cli("round", "reviewers", *simulated, "--json").json[0]
    assert first["agreement"]["low"] < first["agreement"]["value"] and first["gold_accuracy"]["n"] == 12
    assert "Simulated reviewer 3" in cli("round", "reviewers", *simulated).out
    worst = cli("round", "disagreements", *simulated, "--json").json[0]
    assert 0 < worst["adjudicated"] < worst["disputed"] == sum(split["items"] for split in worst["splits"])
    assert " or " in cli("round", "disagreements", *simulated).out
    assert "page: 2." in cli("round", "adjudicate", *simulated, "--limit", 2).out
    assert "Only a lead" in cli("round", "adjudicate", *simulated, "--lead", "new", code=2).err


def test_a_rubric_is_submitted_sent_back_and_approved(ctx, cli):
    make_rubric(ctx)
    cli("rubric", "submit", "Rubric")
    cli("rubric", "request-changes", "Rubric", "--comment", "Define 3.")
    assert "“Define 3.”" in cli("rubric", "review", "Rubric").out
    cli("rubric", "approve", "Rubric")
    steps = cli("rubric", "review", "Rubric", "--json").json["steps"]
    assert [step["action"] for step in steps] == ["submitted", "changes_requested", "approved"]
    assert cli("rubric", "list", "--json").json[0]["approval"] == "Self-approved"
