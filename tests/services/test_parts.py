"""Passages, tool calls and conversations go through the same rounds and figures as answers."""

from io import BytesIO

import pandas as pd
import pytest

from reviewkit.db import tables as t
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.prompts import example_text
from reviewkit.domain.rubric import EVIDENCE
from reviewkit.domain.runs import Plan
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PASSAGE_RELEVANCE, STARTER
from reviewkit.formats.item_html import item_html
from reviewkit.services import (
    adjudication,
    datasets,
    evidence,
    growth,
    measures,
    reviewer_report,
    reviews,
    rounds,
    runs,
    samples,
    workbooks,
)
from reviewkit.services.context import fetch
from reviewkit.services.retrieval import labels
from reviewkit.services.scopes import load_scope
from tests.factories import (
    current,
    import_files,
    jsonl,
    make_person,
    make_round,
    make_rubric,
    queue_of,
    rate_all,
)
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


def chats(count):
    """Each passage, call and answer holds a number of its own, which `truth` reads."""
    return [
        {
            "item_id": f"c{n}",
            "question": "Refund " + "me " * n,
            "answer": f"Done {n}",
            "passages": [f"Passage {n}", f"Passage {n + 101}"],
            "tool_calls": [{"name": f"find {n}"}, {"name": f"refund {n + 101}"}],
        }
        for n in range(count)
    ]


def number(item):
    [response] = item.responses
    rated = {
        "passage": lambda: response.passages[0]["text"],
        "tool_call": lambda: response.tool_calls[-1]["name"],
        "conversation": lambda: response.text,
    }
    return int(rated[item.part]().split()[1])


def truth(item, _=None):
    return number(item) % 2


@pytest.mark.parametrize("mode", ["passage", "tool_call", "conversation"])
def test_rulings_on_parts_become_practice_and_gold_items(ctx, mode):
    one, two, newcomer = (make_person(ctx, name) for name in ("r1", "r2", "r3"))
    dataset_id = import_files(ctx, {"chats.jsonl": jsonl(chats(12))}).dataset_id
    version = make_rubric(ctx, *STARTER.criteria)
    [on] = version.criteria_for(mode)
    first = make_round(ctx, dataset_id, version, [one, two], 2, mode=mode, size=8)
    rate_all(one, first, truth)
    rate_all(two, first, lambda item, _: 1 - truth(item))

    assert adjudication.take(ctx, first.id) == 8
    disputes = reviews.window(ctx, queue_of(ctx, first, "adjudicate")).cards
    reviewed = reviews.window(one, queue_of(one, first), 5).cards
    assert {repr(card.item) for card in disputes} == {repr(card.item) for card in reviewed}
    assert all([side.value for side in card.earlier[on.id]] == [0, 1] for card in disputes)
    rate_all(ctx, first, truth, "adjudicate")
    assert reviewer_report.disagreements(ctx, first.id)[0].adjudicated == 8

    plan = rounds.Plan(version.id, [newcomer.person_id], practice=2, gold=3)
    second = rounds.start(ctx, dataset_id, Design(mode=mode, size=2, seed=5), plan)
    rate_all(newcomer, second, truth)
    practice = [c for c in reviews.window(newcomer, queue_of(newcomer, second), 1).cards if c.practice]
    assert [card.earlier[on.id][0].value for card in practice] == [truth(card.item) for card in practice]
    [report] = reviewer_report.reviewers(ctx, second.id)
    assert (len(practice), report.done, report.gold_accuracy.value, report.gold_accuracy.n) == (2, 2, 1, 3)
    selection = evidence.Selection(
        dataset_id, measures.find(ctx, dataset_id, on.criterion.name), (second.sample_id,)
    )
    assert evidence.ratings(ctx, selection)["rater"].tolist() == ["r3"] * 2


def test_only_retrieved_passages_are_rated_and_become_labels(ctx):
    passages = [{"text": "Only cited.", "cited_only": True}, {"text": "Retrieved."}]
    dataset_id = import_files(ctx, {"a.jsonl": jsonl([TURNS[0] | {"passages": passages}])}).dataset_id
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, PASSAGE_RELEVANCE), mode="passage")
    [card] = reviews.window(ctx, queue_of(ctx, round_)).cards
    assert [each["text"] for each in card.item.responses[0].passages] == ["Retrieved."]
    rate_all(ctx, round_, lambda *_: 2)
    [name] = labels.names(ctx, dataset_id)
    assert [each.source for each in labels.load(ctx, dataset_id, name).by_question["t1"]] == ["Retrieved."]


def test_an_answers_marks_do_not_point_at_the_passage_that_is_rated(ctx):
    rows = [TURNS[0] | {"answer": "Hi [1]."}]
    criterion = PASSAGE_RELEVANCE.changed(evidence=EVIDENCE)
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(rows)}).dataset_id
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, criterion), mode="passage")
    for card in reviews.window(ctx, queue_of(ctx, round_)).cards:
        html = item_html(card.item)
        assert "The passage to rate" in html and "cite" not in html and "<b>[1]</b>" not in html
        assert example_text(criterion, card.item).count("[1]") == 1
    assert sorted(workbook(ctx, round_)["The passage to rate"]) == ["One.", "Two."]


def workbook(ctx, round_):
    return pd.read_excel(
        BytesIO(workbooks.blank(ctx, round_.id, "me")), engine="calamine", keep_default_na=False
    )


def test_a_workbook_says_which_tool_call_to_rate(ctx):
    round_, _ = start(ctx, "tool_call")
    assert sorted(workbook(ctx, round_)[["Earlier steps", "The tool call to rate"]].values.tolist()) == [
        ["", "find_order\nid: 7"],
        ["find_order\nid: 7", "refund\namount: 5"],
    ]


@pytest.mark.parametrize(("mode", "shown"), [("passage", "answer"), ("tool_call", "passages")])
def test_a_criterion_must_show_the_part_that_it_rates(mode, shown):
    with pytest.raises(ReviewkitError, match="To rate"):
        PASSAGE_RELEVANCE.changed(mode=mode, evidence=[shown])


def test_a_conversation_that_a_later_import_continues_is_drawn_once(ctx):
    dataset_id = import_files(ctx, {"first.jsonl": jsonl(TURNS[:1])}).dataset_id
    with ctx.db.write() as conn:
        samples.whole_dataset(conn, dataset_id, "conversation")
    round_, items = start(ctx, "conversation")
    assert [item.prompt for item in items] == ["Refund me."]
    with ctx.db.write() as conn:
        judged = samples.whole_dataset(conn, dataset_id, "conversation")
        assert samples.member_ids(conn, judged.id) == samples.member_ids(conn, round_.sample_id)
        assert growth.undrawn(conn, fetch(conn, t.sample, round_.sample_id)).empty
        spoken_for = load_scope(conn, dataset_id, "conversation", round_.sample_id, None, None)
        assert spoken_for.index.tolist() == samples.member_ids(conn, round_.sample_id)
