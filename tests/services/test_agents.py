"""Trajectories, and AgentCore through real boto3 clients against the strict fake."""

import pytest
from scipy.stats import binomtest

from reviewkit import demo
from reviewkit.domain.agentcore import Draft, Evaluator
from reviewkit.domain.errors import BadFile, ReviewkitError
from reviewkit.domain.scale import Scale
from reviewkit.domain.templates import AGENT, GOAL_SUCCESS, TOOL_SELECTION
from reviewkit.formats.batch import File
from reviewkit.formats.read import read
from reviewkit.services import calibration, datasets, judges
from reviewkit.services.agents import evaluators, planning, scoring, traces, trajectories
from reviewkit.services.agents.reading import Reading
from tests.factories import current, import_files, jsonl, make_round, make_rubric, rate_all, selection_of
from tests.fakes.agentcore import agentcore_fixture, turn_spans  # noqa: F401
from tests.fakes.bedrock_service import Refusal

CHATS = [
    *turn_spans("one", 1, "Where is it?", ["find"]),
    *turn_spans("one", 2, "Refund it.", ["refund", "check"]),
    *turn_spans("two", 1, "Cancel it.", ["find", "find", "cancel"]),
]


def load(ctx, records):
    return traces.store(ctx, read([File("spans.jsonl", jsonl(records).encode())]), "agent").dataset_id


def expect(ctx, dataset_id, text):
    trajectories.expect(ctx, dataset_id, File("tools.csv", text.encode()))
    found = trajectories.matches(ctx, dataset_id).trajectories
    return [(each.exact, each.in_order, each.any_order, each.difference) for each in found]


def plan(ctx, dataset_id, criterion, evaluator, **options):
    return planning.plan(
        ctx, planning.Request(dataset_id, evaluators.find_criterion(ctx, criterion), evaluator, **options)
    )


def test_a_malformed_trace_stores_nothing(ctx):
    with pytest.raises(BadFile, match="row 3"):
        load(ctx, [*CHATS[:2], {"traceId": 5}, *CHATS[2:]])
    assert datasets.list_datasets(ctx) == []


def test_expected_tools_come_from_a_file_by_question_or_conversation(ctx):
    dataset_id = load(ctx, CHATS)
    by_question = (
        'question,expected_tools\nrefund it,"check, refund"\nCancel it.,find -> cancel\nWhere is it?,\n'
    )
    assert expect(ctx, dataset_id, by_question) == [
        (False, True, True, "Extra: find"),
        (False, False, True, "Out of order"),
    ]
    assert trajectories.matches(ctx, dataset_id).unchecked == 1
    whole = "session_id,expected_tools\none,find;refund;check\ntwo,find;find;find\n"
    stored = expect(ctx, dataset_id, whole)
    assert stored == [(False, False, False, "Missing: find. Extra: cancel"), (True, True, True, "")]
    for bad in ("nobody,find", "one,[find", "one,other"):
        with pytest.raises(BadFile, match="row 3"):
            expect(ctx, dataset_id, f"session_id,expected_tools\none,none\n{bad}\n")
    assert trajectories.matches(ctx, dataset_id).trajectories[1].exact


def test_match_rates_have_wilson_intervals_that_widen_for_turns_of_one_conversation(ctx):
    def rate(name, group):
        rows = [
            {
                "item_id": n,
                "question": f"{n}?",
                "answer": ".",
                "group": group(n),
                "Expected tools": "a",
                "tool_calls": ["ab"[n < 24]],
            }
            for n in range(120)
        ]
        dataset_id = import_files(ctx, {"turns.jsonl": jsonl(rows)}, name).dataset_id
        return trajectories.matches(ctx, dataset_id).rates["default"]["exact"]

    alone, grouped = rate("alone", str), rate("grouped", lambda n: n // 4)
    assert (alone.value, alone.low, alone.high) == pytest.approx(
        (0.8, *binomtest(96, 120).proportion_ci(method="wilson"))
    )
    assert (grouped.low, grouped.high) == pytest.approx(binomtest(24, 30).proportion_ci(method="wilson"))


def test_tool_calls_are_scored_ten_at_a_time_and_reach_agreement(ctx, agentcore):
    dataset_id = load(ctx, turn_spans("long", 1, "Go.", ["good", "bad"] * 10 + ["error", "silent", "odd"]))
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, *AGENT), mode="tool_call")
    rate_all(ctx, round_, lambda item, _: int(item.responses[0].tool_calls[-1]["name"] == "good"))
    evaluators.create(ctx, Draft.of(TOOL_SELECTION).changed(model="judge"))
    said = {
        "good": {"label": "Right tool", "value": 1.0, "explanation": "Sensible."},
        "bad": {"label": "wrong tool"},
        "error": {"value": 0.0, "errorCode": "ModelError", "errorMessage": "It timed out."},
        "odd": {"label": "Perhaps", "value": 0.5},
    }
    agentcore.script = lambda span: said.get(span["attributes"]["gen_ai.tool.name"])
    first = plan(ctx, dataset_id, "Tool selection", "Tool_selection")
    assert str(first) == "3 calls to AgentCore, for 23 of the tool calls." and not agentcore.sent
    assert scoring.score(ctx, first).outcomes == {"scored": 20, "failed": 3}
    assert sorted(len(each["evaluationTarget"]["spanIds"]) for each in agentcore.sent) == [3, 10, 10]
    failed = current(ctx, dataset_id, "Tool selection").query("outcome == 'failed'")
    assert sorted(failed["reason"]) == ["error", "no_result", "off_scale"] and failed["value"].isna().all()
    [(name, result)] = calibration.calibrate(
        ctx, selection_of(ctx, dataset_id, "Tool selection")
    ).agreement.judges.items()
    assert (name, result.n, result.exact.value) == ("AgentCore Tool_selection", 20, 1)

    again = plan(ctx, dataset_id, "Tool selection", "Tool_selection")
    assert (again.done, [len(call.targets) for call in again.calls]) == (20, [3])
    evaluators.change(ctx, "Tool_selection", model="another")
    assert judges.find(ctx, name).number == 2  # at once, since that is what ends an approval
    assert scoring.score(ctx, plan(ctx, dataset_id, "Tool selection", "Tool_selection")).judge.endswith(" v2")
    evaluators.change(ctx, "Tool_selection", model="judge")
    assert judges.find(ctx, name).number == 3


def test_a_conversation_is_sent_whole_with_its_ground_truth(ctx, agentcore):
    dataset_id = load(ctx, CHATS + turn_spans("bare", 1, "Hi.", ["find"])[::2])
    make_rubric(ctx, *AGENT)
    expect(ctx, dataset_id, "session_id,expected_tools,assertions\none,find;refund,It was refunded.\n")
    assert scoring.score(ctx, plan(ctx, dataset_id, "Goal success", "Builtin.GoalSuccessRate")).outcomes == {
        "scored": 2,
        "skipped": 1,
    }
    [request] = [each for each in agentcore.sent if "evaluationReferenceInputs" in each]
    assert request["evaluationInput"]["sessionSpans"] == CHATS[:16]
    assert request["evaluationReferenceInputs"] == [
        {"context": {"spanContext": {"sessionId": "one"}}, "assertions": [{"text": "It was refunded."}]}
    ]
    by_tools = plan(ctx, dataset_id, "Goal success", "Builtin.TrajectoryInOrderMatch")
    assert "1 left out: the evaluator needs ground truth" in str(
        by_tools
    ) and "not valid sessionSpans" in str(by_tools)
    scoring.score(ctx, by_tools)
    assert agentcore.sent[-1]["evaluationReferenceInputs"][0]["expectedTrajectory"] == {
        "toolNames": ["find", "refund"]
    }
    datasets.delete_dataset(ctx, dataset_id)
    assert traces.span_faults(ctx, dataset_id) == {}


def test_a_refusal_fails_its_conversation_but_lost_access_stops_the_scoring(ctx, agentcore):
    dataset_id = load(ctx, CHATS)
    make_rubric(ctx, *AGENT)
    arguments = ctx, dataset_id, "Agent reasoning", "Builtin.Helpfulness"
    with pytest.raises(ReviewkitError, match="LABEL=LEVEL"):
        plan(*arguments)
    with pytest.raises(ReviewkitError, match="level TOOL_CALL"):
        plan(ctx, dataset_id, "Tool selection", "Builtin.Helpfulness")
    agentcore.refusals["evaluate"] = [Refusal("No spans."), Refusal("No.", "AccessDeniedException", 403)]
    with pytest.raises(ReviewkitError, match="so far are saved"):
        scoring.score(ctx, plan(*arguments, levels={"Yes": "Sound"}))
    assert set(current(ctx, dataset_id, "Agent reasoning")["outcome"]) == {"failed"}
    scoring.score(ctx, plan(*arguments, levels={"Yes": "Sound"}))
    assert current(ctx, dataset_id, "Agent reasoning")["value"].tolist() == [2, 2, 2]


FIVE = GOAL_SUCCESS.changed(scale=Scale.of(range(1, 6)))
FAULT = GOAL_SUCCESS.changed(scale=GOAL_SUCCESS.scale.changed(higher_is_better=False))


@pytest.mark.parametrize(
    ("id", "criterion", "told", "result", "value"),
    [
        ("Builtin.GoalSuccessRate", GOAL_SUCCESS, {}, {"label": "No", "value": 0.0}, 0),
        ("Builtin.GoalSuccessRate", FAULT, {}, {"label": "No", "value": 0.0}, 1),
        ("Builtin.Helpfulness", FIVE.changed(builtin="Builtin.Helpfulness"), {}, {"value": 0.75}, 4),
        ("code-0123456789", GOAL_SUCCESS, {}, {"label": "PASS", "value": 1.0}, 1),
        ("code-0123456789", FIVE, {}, {"label": "PASS", "value": 1.0}, None),
        ("code-0123456789", FIVE, {"1": "5"}, {"label": "PASS", "value": 1.0}, 5),
    ],
)
def test_a_value_becomes_a_level_only_where_it_can_mean_nothing_else(id, criterion, told, result, value):
    evaluator = Evaluator(id, id, "SESSION", "ACTIVE", False, {})
    assert Reading.of(evaluator, criterion, told).rating(result).value == value


def test_the_demo_agent_has_its_seeded_faults_and_is_not_the_default_dataset(ctx):
    demo.load(ctx)
    [dataset] = [each for each in traces.list_datasets(ctx) if "agent" in each.name]
    assert datasets.list_datasets(ctx)[0].name == demo.DATASET
    [rates] = trajectories.matches(ctx, dataset.id).rates.values()
    assert [figure.value * 80 for figure in rates.values()] == pytest.approx([64, 68, 72])
    [judge] = calibration.calibrate(
        ctx, selection_of(ctx, dataset.id, "Tool selection")
    ).agreement.judges.values()
    assert judge.n == 120 and 0.5 < judge.headline_kappa.value < 1
