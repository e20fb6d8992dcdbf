import json
import time
from collections import Counter

import numpy as np
import pytest
from scipy.special import ndtri

from reviewkit.domain.errors import Conflict
from reviewkit.domain.retrieval_trials import Limits, Search
from reviewkit.providers.errors import Blocked
from reviewkit.services import datasets
from reviewkit.services.retrieval import filling, labels, rankings, trials
from tests.factories import import_files, items_of
from tests.fakes import knowledge_base
from tests.fakes.bedrock_service import Refusal
from tests.fakes.knowledge_base import (
    DENIED,
    ID,
    MODEL,
    THROTTLED,
    make_questions,
    result,
    second_is_right,
)

base = knowledge_base.base


def responses(ctx, dataset_id):
    return [response for item in items_of(ctx, dataset_id) for response in item.responses]


def refusing(refusal, *questions):
    def script(question, settings):
        if question in questions:
            raise refusal
        return second_is_right(question, settings)

    return script


def test_real_replies_are_stored_with_their_ranking_and_citations(ctx, base, shared):
    retrieved, base.generated = (
        json.loads((shared / f"bedrock/{name}_response.json").read_text())
        for name in ("retrieve", "retrieve_and_generate")
    )
    base.script, base.page_size = lambda *_: retrieved["retrievalResults"], 2
    dataset_id, search = make_questions(ctx, 1), Search(id=ID, generator=MODEL)
    assert (filling.plan(ctx, dataset_id, search).calls, base.calls) == (2, [])
    filling.fill(ctx, dataset_id, search)
    [response] = responses(ctx, dataset_id)
    assert [(p["source"], round(p["score"], 2)) for p in response.passages] == [
        ("2222", score) for score in (0.62, 0.37, 0.25, 0.22, 0.18)
    ]
    assert response.text.startswith("Task Decomposition")
    assert [citation["passages"] for citation in response.citations] == [[1], [1]]


@pytest.mark.parametrize("managed", [False, True])
def test_the_settings_and_each_questions_filter_reach_the_service(ctx, base, managed):
    row = {"content": {"type": "ROW", "row": [{"columnName": "limit", "columnValue": "500"}]}}
    base.script = lambda *_: [result("a", tenant="acme", year=2026), row]
    dataset_id = make_questions(ctx, 1, filter={"tenant": "acme"})
    recent = {"greaterThan": {"key": "year", "value": 2020}}
    search = Search(
        id=ID, results=3, reranker="amazon.rerank-v1:0", filter=recent, managed=managed, system="kb"
    )
    assert filling.fill(ctx, dataset_id, search).stored == 1
    [(_, settings)] = base.asked
    assert settings["filter"] == {"andAll": [{"equals": {"key": "tenant", "value": "acme"}}, recent]}
    assert settings["numberOfResults"] == 25
    assert responses(ctx, dataset_id)[0].passages[1]["text"] == "limit: 500"
    assert [breach.rank for breach in rankings.check_filters(ctx, dataset_id, "kb").breaches] == [2]


def test_a_fill_that_fails_halfway_carries_on_without_repeating_a_call(ctx, base):
    dataset_id, search = make_questions(ctx, 60), Search(id=ID)
    base.script = refusing(DENIED, *(f"{n}?" for n in range(20, 60)))
    filled = filling.fill(ctx, dataset_id, search)
    assert (filled.stored, filled.left) == (20, 40) and "IAM permission" in str(filled)
    assert len(base.asked) <= 20 + search.concurrency
    base.script, base.asked = lambda *_: [], []
    assert filling.fill(ctx, dataset_id, search).left == 0
    assert Counter(question for question, _ in base.asked) == {f"{n}?": 1 for n in range(20, 60)}
    assert filling.plan(ctx, dataset_id, search).calls == 0  # finding nothing is a result too
    with pytest.raises(Conflict, match="other settings"):
        filling.plan(ctx, dataset_id, search.changed(results=9, system=search.system_name))


def test_an_interruption_keeps_the_calls_under_way(ctx, base):
    def interrupt(*_):
        raise KeyboardInterrupt

    base.script = lambda *asked: time.sleep(0.2) or second_is_right(*asked)
    dataset_id = make_questions(ctx, 400)
    with pytest.raises(KeyboardInterrupt):
        filling.fill(ctx, dataset_id, Search(id=ID), interrupt)
    assert 0 < len(responses(ctx, dataset_id)) == len(base.asked) < 400


def test_one_bad_question_does_not_stop_the_rest_but_a_run_of_them_does(ctx, base):
    dataset_id, invalid = make_questions(ctx, 30), Refusal("Invalid.")
    base.script = refusing(invalid, "3?")
    filled = filling.fill(ctx, dataset_id, Search(id=ID))
    assert (filled.stored, list(filled.failed)) == (29, ["q3"])
    base.script = refusing(invalid, *(f"{n}?" for n in range(30)))
    assert len(filling.fill(ctx, dataset_id, Search(id=ID, results=2, concurrency=1)).failed) == 10


def test_ratings_that_wait_for_their_answer_do_not_pass_to_the_new_system(ctx, base):
    dataset_id = make_questions(ctx, 1)
    import_files(
        ctx, {"r.csv": "item_id,metric,rater,kind,score\nq0,ok,r,human,1\n"}, "questions", scale="0-1"
    )
    filling.fill(ctx, dataset_id, Search(id=ID, system="kb"))
    assert datasets.systems(ctx, dataset_id) == ["default", "kb"]


def test_the_latency_test_recovers_a_known_distribution(ctx, base):
    # Log-normal delays whose p50, p95 and p99 are near 40, 210 and 400 ms. One call in ten is throttled.
    delays = 40 * np.exp(ndtri((np.arange(200) + 0.5) / 200))
    running, most = [], []

    def script(question, settings):
        number, cold = int(question.rstrip("?")), len(most) < 6
        if number % 10 == 9 and not cold:
            raise THROTTLED
        running.append(number)
        most.append(len(running))
        time.sleep(0.7 if cold else delays[number - number // 10] / 1000)
        running.pop()
        return []

    base.script = script
    plan = trials.Plan([Search(id=ID, concurrency=6)], 222)
    [trial] = trials.run(ctx, make_questions(ctx, 222), plan)
    assert (trial.calls, trial.throttled, trial.failed, trial.p50.n) == (222, 22, 0, 200)
    assert len(base.asked) == plan.calls == 228 and max(most) == 6
    for figure, delay in ((trial.p50, delays[99]), (trial.p95, delays[189]), (trial.p99, delays[197])):
        assert delay <= figure.value < delay + 120


def test_a_wrong_id_stops_the_test_at_its_warm_up(ctx, base):
    with pytest.raises(Blocked, match="Check the name"):
        trials.run(ctx, make_questions(ctx, 3), trials.Plan([Search(id="WRONG12345")], 500))
    assert len(base.calls) <= 4


def test_the_grid_drops_what_misses_a_limit_and_names_the_cheapest(ctx, base):
    def script(question, settings):
        if question == "0?":
            raise THROTTLED
        found = [result(f"other-{n}.md", text="x" * 1200) for n in range(9)]
        place = 0 if "rerankingConfiguration" in settings else 4
        return [*found[:place], result(f"{question.rstrip('?')}.md", text="x" * 1200), *found[place:]]

    base.script = script
    dataset_id = make_questions(ctx, 21)
    searches = Search(id=ID, reranker="amazon.rerank-v1:0").grid([5, 1], ["hybrid"])
    found = trials.run(ctx, dataset_id, trials.Plan(searches, 21, labels.load(ctx, dataset_id)))
    assert list(trials.history(ctx, dataset_id).values()) == [found]
    assert [(each.recall.value, each.recall.n) for each in found] == [(0, 20), (1, 20), (1, 20), (1, 20)]
    limits = Limits(max_p95=60_000)
    # 300 tokens a passage at $3 a million, and $2 for reranking.
    assert [limits.cost(each) for each in found] == pytest.approx([0.9, 2.9, 4.5, 6.5])
    assert limits.missed(found[0]) == ["recall too low"]
    assert limits.cheapest(found).search.label == "top 1, hybrid, reranked"
    assert limits.changed(token_price=0.1).cheapest(found).search.label == "top 5, hybrid"
    assert limits.cost(found[0].changed(tokens=None)) is None
    assert limits.changed(max_p95=0.001).cheapest(found) is None
    assert limits.missed(found[1].changed(throttled=2)) == ["over 5% of calls unanswered"]
