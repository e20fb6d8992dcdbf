import pytest

from reviewkit.domain.templates import AGENT
from tests.factories import jsonl, make_rubric
from tests.fakes.agentcore import agentcore_fixture, turn_spans  # noqa: F401
from tests.fakes.bedrock_service import Refusal

SOURCE = ("--service", "shop.DEFAULT", "--log-group", "/aws/shop")
ROLE = ("--role-arn", "arn:aws:iam::123456789012:role/evaluate")


@pytest.fixture(autouse=True)
def rubric(ctx):
    make_rubric(ctx, *AGENT)


def test_from_spans_to_trajectories_and_scores(cli, agentcore, tmp_path):
    (spans := tmp_path / "spans.jsonl").write_text(
        jsonl(turn_spans("chat", 1, "Refund it.", ["check", "refund"]))
    )
    (tools := tmp_path / "tools.csv").write_text("session_id,expected_tools\nchat,refund\n")
    dataset = "--dataset", "agent"
    score = "agent", "score", "Tool selection", *dataset, "--evaluator", "Builtin.ToolSelectionAccuracy"
    cli("import", spans, *dataset)
    cli("agent", "import", spans, *dataset)
    assert (
        "Tool: check\nWhy: I need check.\norder: 1\nResult: check worked."
        in cli("agent", "show", "chat", *dataset).out
    )
    assert "chat" in cli("agent", "show", *dataset).out
    cli("agent", "trajectory", *dataset, code=2)
    cli("agent", "expect", tools, *dataset)
    assert "Extra: check" in cli("agent", "trajectory", *dataset).out
    rates = cli("agent", "trajectory", *dataset, "--json").json["systems"]["shop"]
    assert (rates["exact"]["value"], rates["in_order"]["value"]) == (0, 1)
    assert "1 call to AgentCore" in cli(*score).out and not agentcore.sent
    assert "2 scored" in cli(*score, "--yes").out
    assert "2 already have a score" in cli(*score, "--yes").out and len(agentcore.sent) == 1


def test_online_scoring_refuses_ground_truth_and_a_locked_evaluator_is_cloned(cli, agentcore, tmp_path):
    (wrong := tmp_path / "wrong.txt").write_text("Rate {{prediction}}.")
    assert (
        "Write {tool_turn}" in cli("agent", "create", "Tool selection", "--instructions", wrong, code=1).err
    )
    assert cli("agent", "create", "Goal success", "--check").json["level"] == "SESSION"
    assert not agentcore.control.calls
    cli("agent", "create", "Goal success", "--model", "judge", "--ground-truth")
    cli("agent", "create", "Tool selection", "--model", "judge")
    cli(
        "agent",
        "create",
        "Tool parameters",
        "--lambda-arn",
        "arn:aws:lambda:us-east-1:123456789012:function:f",
    )
    for needy in ("Goal_success", "Builtin.TrajectoryInOrderMatch"):
        assert (
            "no ground truth"
            in cli("agent", "online", "live", "--evaluator", needy, *SOURCE, *ROLE, code=2).err
        )
    assert not agentcore.control.online
    assert (
        "which is on" in cli("agent", "online", "live", "--evaluator", "Tool_selection", *SOURCE, *ROLE).out
    )
    assert "clone: Tool_selection_v2-" in cli("agent", "change", "Tool_selection", "--model", "better").out
    listed = {each["name"]: each for each in cli("agent", "evaluators", "--json").json}
    configs = [
        agentcore.control.evaluators[listed[n]["id"]]["evaluatorConfig"]
        for n in ("Tool_selection", "Tool_selection_v2")
    ]
    assert ["better" in str(config) for config in configs] == [False, True]
    assert "codeBased" in agentcore.control.evaluators[listed["Tool_parameters"]["id"]]["evaluatorConfig"]


def test_two_windows_are_compared_without_claiming_a_change(cli, agentcore):
    start = (
        "agent",
        "batches",
        "release",
        "--evaluator",
        "Builtin.Helpfulness",
        *SOURCE,
        "--before",
        "2026-03-01",
        "2026-03-08",
    )
    assert "the first before the second" in cli(*start, "--after", "2026-03-07", "2026-03-15", code=2).err
    cli(*start, "--after", "2026-03-08T12:00", "2026-03-15")
    compare = "agent", "compare", "release_before", "release_after"
    assert "in progress" in cli(*compare).out
    agentcore.finish((0.8, 50, 0), (0.7, 40, 9))
    found = cli(*compare, "--json").json
    assert found["after"]["window"] == "2026-03-08 12:00 UTC to 2026-03-15 00:00 UTC"
    assert [(row["difference"], row["failed_after"]) for row in found["evaluators"]] == [(-0.1, 9)]
    assert "no telling a real change from chance" in cli(*compare).out
    agentcore.finish((0.8, 50, 0), (0.0, 0, 49))
    assert [(x["after"], x["difference"]) for x in cli(*compare, "--json").json["evaluators"]] == [
        (None, None)
    ]


def test_turning_a_configuration_off_stops_only_that_one_and_frees_its_evaluator(cli, agentcore):
    def states():
        return {each["name"]: each["on"] for each in cli("agent", "configurations", "--json").json}

    cli("agent", "create", "Tool selection", "--model", "judge")
    cli("agent", "online", "other", "--evaluator", "Builtin.Helpfulness", *SOURCE, *ROLE)
    cli("agent", "online", "live", "--evaluator", "Tool_selection", *SOURCE, *ROLE, "--off")
    assert states() == {"other": True, "live": False}
    assert "live is on" in cli("agent", "turn-on", "live").out
    assert "live is off" in cli("agent", "turn-off", "live").out
    assert states() == {"other": True, "live": False}
    assert "Changed" in cli("agent", "change", "Tool_selection", "--model", "better").out
    assert "Configurations: other, live" in cli("agent", "turn-off", "nothing", code=2).err


def test_a_configuration_is_called_off_only_once_aws_says_so(cli, agentcore):
    cli("agent", "online", "live", "--evaluator", "Builtin.Helpfulness", *SOURCE, *ROLE)
    [(id, made)] = agentcore.control.online.items()
    agentcore.control.refusals["update_online_evaluation_config"] = [
        Refusal("No.", "AccessDeniedException", 403)
    ]
    assert "turn live off" in cli("agent", "turn-off", id, code=2).err
    made["status"] = "UPDATING"
    assert "AWS is turning live off" in cli("agent", "turn-off", id).out
    made.update(status="UPDATE_FAILED", failureReason="The role is gone.")
    assert "The role is gone" in cli("agent", "turn-off", id, code=2).err
