"""Passages, tool calls and conversations go through the same rounds and figures as answers."""

import pytest

from reviewkit.domain.runs import Plan
from reviewkit.domain.templates import STARTER
from reviewkit.services import datasets, reviews, runs
from tests.factories import current, import_files, jsonl, make_round, make_rubric, queue_of, rate_all
from tests.fakes.judges import FakeChat, make_judge, run_judge, verdict

CALLS = [{"name": "find_order", "arguments": {"id": 7}}, {"name": "refund", "arguments": {"amount": 5}}]
TURNS = [
    {"item_id": "t1", "group": "chat", "question": "Hello?", "answer": "Hi.", "passages": ["One.", "Two."]},
    {
        "item_id": "t2",
        "group": "chat",
        "history": [{"role": "user", "content": "Hello?"}, {"role": "assistant", "content": "Hi."}],
        "question": "Refund me.",
        "answer": "Done.",
        "tool_calls": CALLS,
    },
]


def start(ctx, mode):
    dataset_id = import_files(ctx, {"chat.jsonl": jsonl(TURNS)}).dataset_id
    assert datasets.modes(ctx, dataset_id) == ["single", "passage", "tool_call", "conversation"]
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, *STARTER.criteria), mode=mode)
    return round_, [card.item for card in reviews.window(ctx, queue_of(ctx, round_)).cards]


def test_each_passage_is_rated_alone_and_without_its_rank(ctx):
    round_, items = start(ctx, "passage")
    assert {(item.part, len(item.responses[0].passages)) for item in items} == {("passage", 1)}
    rate_all(ctx, round_, lambda item, _: 2 * (item.responses[0].passages[0]["text"] == "Two."))
    stored = current(ctx, round_.dataset_id, "Passage relevance")
    assert sorted(stored[["item_id", "value"]].values.tolist()) == [
        ["t1 #passage 1", 0],
        ["t1 #passage 2", 2],
    ]
    assert (
        datasets.contents(ctx, round_.dataset_id).answers == len(datasets.search(ctx, round_.dataset_id)) == 2
    )


def test_a_tool_call_is_rated_without_what_came_after_it(ctx):
    _, items = start(ctx, "tool_call")
    seen = sorted(
        ([call["name"] for call in item.responses[0].tool_calls], item.responses[0].text) for item in items
    )
    assert seen == [(["find_order"], None), (["find_order", "refund"], None)]


def test_a_conversation_is_rated_once_on_its_last_turn(ctx):
    _, items = start(ctx, "conversation")
    assert [(item.prompt, len(item.history)) for item in items] == [("Refund me.", 2)]


@pytest.mark.parametrize(("mode", "calls"), [("passage", 2), ("tool_call", 2), ("conversation", 1)])
def test_a_run_on_every_part_costs_what_was_estimated(ctx, monkeypatch, mode, calls):
    dataset_id = import_files(ctx, {"chat.jsonl": jsonl(TURNS)}).dataset_id
    version = make_rubric(ctx, *STARTER.criteria)
    [on] = version.criteria_for(mode)
    with FakeChat(lambda _: verdict(on.criterion.scale.levels[0].label)) as fake:
        judge = make_judge(ctx, fake, monkeypatch)
        plan = Plan(dataset_id=dataset_id, judge_version_id=judge.id, rubric_version_id=version.id, mode=mode)
        assert runs.estimate(ctx, plan).calls == calls
        assert (
            run_judge(ctx, judge, dataset_id, version, mode=mode).outcomes["scored"]
            == len(fake.requests)
            == calls
        )
