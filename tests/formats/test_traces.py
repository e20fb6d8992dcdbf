"""Real traces are read in place. The others are synthetic, built from AWS's documented shapes."""

import base64
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewkit.formats.batch import File
from reviewkit.formats.read import read
from reviewkit.formats.traces import turns_in
from tests.factories import jsonl
from tests.fakes.agentcore import turn_spans

FIRST, SECOND, HELPER = (f"{c * 8}-0000-0000-0000-{c * 12}" for c in "abc")


def batch_of(*files):
    return read(
        [File(f"{n}.jsonl", (x if isinstance(x, str) else jsonl(x)).encode()) for n, x in enumerate(files)]
    )


def step(trace_id, kind, helper=None, **fields):
    about = {"agentId": "HELPER", "collaboratorName": helper} if helper else {"agentId": "AGENT"}
    trace = {"orchestrationTrace": {kind: {"traceId": trace_id, **fields}}}
    return {"trace": about | {"sessionId": helper or "chat", "trace": trace}}


def call(trace_id, name, helper=None):
    action = {"function": name, "parameters": [{"name": "id", "value": "7"}]}
    return step(trace_id, "invocationInput", helper, actionGroupInvocationInput=action)


def result(trace_id, text, helper=None):
    return step(trace_id, "observation", helper, actionGroupInvocationOutput={"text": text})


def chunk(data):
    return {"chunk": {"bytes": base64.b64encode(data).decode()}}


CLASSIC = [
    {"inputText": "Where is it?"},
    step(f"{FIRST}-0", "rationale", text="Look it up."),
    call(f"{FIRST}-0", "find"),
    call(f"{HELPER}-0", "track", "Courier"),
    result(f"{FIRST}-0", "Found."),
    result(f"{HELPER}-0", "On its way.", "Courier"),
    step(f"{HELPER}-1", "observation", "Courier", finalResponse={"text": "Not the agent's answer."}),
    chunk("It costs £".encode()[:-1]),
    chunk("£5.".encode()[1:]),
    {"inputText": "Refund it."},
    call(f"{SECOND}-0", "refund"),
    {"chunk": {"bytes": str("Refunded £5.".encode())}},
]


@pytest.mark.parametrize(
    ("name", "tools", "question", "answer", "last_result"),
    [
        ("agent_trace_tool_call.jsonl", ["add_two_numbers"], "Find the sum of 10 and 20", "is 30.", "is 30"),
        (
            "agent_trace_knowledge_base.jsonl",
            ["knowledge_base"],
            "What is task decomposition?",
            "Task",
            "5 passages",
        ),
        (
            "agent_trace_multi_agent.jsonl",
            ["SimpleSupervisor", "MathSolverAgent"],
            "Find the sum of 1,",
            "55",
            "9 + 10",
        ),
        (
            "agent_trace_preprocessing.jsonl",
            [],
            "What is best time to visit the Taj Mahal?",
            "cooler months",
            "",
        ),
        (
            "spans_agentcore_claude_sdk.json",
            ["Agent", "Agent", "Bash", "Bash"],
            "What is 42 * 7",
            "473.15",
            "473.1473",
        ),
        (
            "spans_agentcore_openai_agents.json",
            ["handoff to math_specialist", "multiply_numbers"],
            "What is 42",
            "294",
            "294.0",
        ),
    ],
)
def test_real_traces_give_their_tool_sequences(cli, shared, name, tools, question, answer, last_result):
    found = cli("inspect", shared / "bedrock" / name, "--json").json
    [item] = found["items"]
    [response] = item["responses"]
    assert [each["name"] for each in response["tool_calls"]] == tools
    assert item["prompt"].startswith(question) and answer in response["text"]
    assert all(last_result in each["result"] for each in response["tool_calls"][-1:])
    assert any("not valid sessionSpans" in note for note in found["notes"]) == name.startswith("spans")


def test_interleaved_calls_keep_their_own_results_and_later_turns_see_them():
    first, second = batch_of(CLASSIC).check().items
    assert first.responses[0].tool_calls == [
        {"name": "find", "arguments": {"id": "7"}, "rationale": "Look it up.", "result": "Found."},
        {"name": "track", "arguments": {"id": "7"}, "result": "On its way."},
    ]
    assert [item.responses[0].text for item in (first, second)] == ["It costs £5.", "Refunded £5."]
    assert [turn["role"] for turn in second.history] == ["user", "tool", "tool", "assistant"]
    assert second.history[1]["text"] == "find\nWhy: Look it up.\nid: 7\nResult: Found."
    assert (first.group, second.group, second.prompt) == ("chat", "chat", "Refund it.")


def test_a_trace_without_its_question_is_read_with_a_note():
    batch = batch_of([each for each in CLASSIC if "inputText" not in each]).check()
    assert [item.prompt for item in batch.items] == [None, None]
    assert "2 turns: The question is not in the trace" in batch.notes[0]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"trace": {"sessionId": "chat"}}', "lacks “trace”"),
        ('{"trace": {"trace": {"orchestrationTrace": 3}}}', "another shape"),
        (json.dumps(step("t", "invocationInput", actionGroupInvocationInput={"verb": "get"})), "apiPath"),
        ('{"chunk": {"bytes": "plain words"}}', "base64"),
        ('{"question": "Stray?"}', "lacks “trace”"),
        ('{"trace": {"trace"', "not valid JSON"),
    ],
)
def test_a_malformed_trace_names_its_line(line, said):
    [problem] = batch_of(jsonl(CLASSIC[:3]) + line + "\n" + jsonl(CLASSIC[3:])).problems
    assert problem.row == 4 and said in problem.message


SPANS = turn_spans("chat", 1, "Where is it?", ["find"], "Here.") + turn_spans(
    "chat", 2, "Refund it.", ["check", "refund"]
)


def test_spans_and_their_events_may_come_in_any_order_wrapping_and_file():
    whole = batch_of(SPANS).check()
    first, second = whole.items
    assert (first.prompt, first.responses[0].text, first.responses[0].system) == (
        "Where is it?",
        "Here.",
        "shop",
    )
    assert second.responses[0].tool_calls[1] == {
        "name": "refund",
        "arguments": {"order": 2},
        "result": "refund worked.",
        "rationale": "I need refund.",
    }
    assert len(second.history) == 3 and not whole.notes
    logged = [{"message": json.dumps(each)} for each in SPANS[1::2]] + [{"message": "Starting up"}]
    assert batch_of([{"events": logged}], SPANS[-2::-2]).check().items == whole.items
    assert batch_of([{"sessionSpans": SPANS}]).check().items == whole.items


def test_content_inside_the_spans_is_read_too():
    spans = []
    for span, event in zip(SPANS[::2], SPANS[1::2], strict=True):
        [given], [said] = (event["body"][side]["messages"] for side in ("input", "output"))
        events = {f"gen_ai.{given['role']}.message": given, "gen_ai.choice": said}
        spans.append(span | {"events": [{"name": n, "attributes": x["content"]} for n, x in events.items()]})
    assert batch_of(spans).check().items == batch_of(SPANS).items


@pytest.mark.parametrize(
    ("records", "fault"),
    [
        (SPANS[::2], "without its log event"),
        ([{k: v for k, v in each.items() if k != "scope"} for each in SPANS], "no “scope”"),
        ([each | {"scope": {"name": "my.tracer"}} for each in SPANS], "scope that AgentCore reads"),
    ],
)
def test_spans_that_agentcore_would_refuse_are_read_and_marked(records, fault):
    batch = batch_of(records).check()
    assert [fault in turn.spans.fault for turn in turns_in(batch)] == [True, True]
    assert any(fault in note for note in batch.notes)


def test_a_malformed_span_names_its_line():
    broken = [
        {k: v for k, v in each.items() if (n, k) != (4, "startTimeUnixNano")} for n, each in enumerate(SPANS)
    ]
    assert [(p.row, "startTimeUnixNano" in p.message) for p in batch_of(broken).problems] == [(5, True)]
    assert "No span here" in batch_of(SPANS[1::2]).problems[0].message


def test_a_table_that_only_mentions_traces_is_still_a_table():
    row = {"trace_id": "t", "span_id": "s", "question": "Why?", "answer": "So.", "trace": {"steps": 1}}
    for more in ({}, {"attributes": {"team": "a"}}):
        assert batch_of([row | more]).check().items[0].prompt == "Why?"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from([CLASSIC, SPANS]), st.randoms(), st.sampled_from([None, 3, "x", [], [1], {}, {"a": []}])
)
def test_a_slip_anywhere_gives_items_or_a_problem(records, rng, wrong):
    records = place = json.loads(json.dumps(records))
    with suppress(IndexError):
        while True:
            key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not isinstance(place[key], dict | list) or rng.random() < 0.2:
                place[key] = wrong
                break
            place = place[key]
    batch = batch_of(records)
    assert batch.items or batch.problems
