import os
import subprocess
import threading
from collections import Counter
from contextlib import closing

import pytest

from reviewkit.db import tables as t
from reviewkit.domain import prompts
from reviewkit.domain.errors import Conflict, Forbidden, NotFound, ReviewkitError
from reviewkit.domain.runs import Plan
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE, TEMPLATES
from reviewkit.services import datasets, evidence, judges, measures, runs, samples
from reviewkit.worker import job, loop
from reviewkit.worker.lock import WorkerLock
from tests import harness
from tests.factories import QUALITY, SAFE, make_dataset, make_person, make_rubric, rows_of
from tests.fakes.judges import Error, FakeChat, Stop, finish, make_judge, run_judge, section, verdict


@pytest.fixture
def fake():
    with FakeChat(lambda prompt: verdict(number(prompt) % 5 + 1)) as server:
        yield server


@pytest.fixture
def plan(ctx, fake, monkeypatch):
    """Ten questions, each answered by two systems: twenty answers, or ten pairs."""
    return Plan(
        dataset_id=make_dataset(ctx, 10, ("alpha", "beta")),
        judge_version_id=make_judge(ctx, fake, monkeypatch).id,
        rubric_version_id=make_rubric(ctx, QUALITY, PREFERENCE).id,
    )


def number(prompt):
    return int(section(prompt, "question").split()[1].rstrip("?"))


def go(ctx, plan, **changes):
    return finish(ctx, runs.start(ctx, plan.changed(**changes)))


def scores(ctx, plan, criterion="Quality"):
    measure = measures.find(ctx, plan.dataset_id, criterion)
    return evidence.ratings(ctx, evidence.Selection(plan.dataset_id, measure, ()), notes=True)


def test_a_run_scores_every_answer_and_counts_its_tokens(ctx, plan, fake):
    estimate = runs.estimate(ctx, plan)
    run = go(ctx, plan)
    assert (run.status, run.calls, run.pending, run.outcomes["scored"]) == ("done", 20, 0, 20)
    assert (run.input_tokens, run.output_tokens, len(fake.requests)) == (2_000, 200, 20)
    table = scores(ctx, plan)
    assert (table["value"] == table["item_id"].str[1:].astype(int) % 5 + 1).all()
    assert set(table["note"]) == {"Scripted reasoning."}
    assert sorted(call.request for call in rows_of(ctx, t.judge_call)) == sorted(
        r.prompt for r in fake.requests
    )
    sent = sum(prompts.estimated_tokens(request.prompt) + 150 for request in fake.requests)
    assert (estimate.calls, estimate.tokens) == (20, pytest.approx(sent, rel=0.02))


def test_a_run_keeps_to_its_sample_and_criteria(ctx, plan, fake):
    sample = samples.draw(ctx, plan.dataset_id, Design(size=4))
    rubric = make_rubric(ctx, QUALITY, SAFE, name="Two")
    run = go(ctx, plan, sample_id=sample.id, rubric_version_id=rubric.id, criteria=("quality",))
    assert (run.calls, run.sample, len(fake.requests)) == (4, sample.name, 4)


def test_failures_are_kept_and_a_retry_adds_a_revision(ctx, plan, fake):
    bad = [
        "I cannot assess this.",
        verdict(9),
        Stop("cut_off", "Score: 5"),
        Error(400, "Too long."),
        "\0\ud800",
    ]
    fake.script = lambda prompt: bad[n] if (n := number(prompt)) < 5 else verdict(4)
    run = go(ctx, plan, systems=("alpha",))
    assert (run.status, run.outcomes["scored"], run.outcomes["failed"]) == ("done", 5, 5)
    failures = runs.failures(ctx, run.id)
    assert [each.reason for each in failures] == ["refused", "off_scale", "cut_off", "error", "unreadable"]
    assert failures[0].reply == "I cannot assess this."
    assert scores(ctx, plan)["value"].isna().sum() == 5

    fake.script = lambda prompt: verdict(2) if number(prompt) else "No idea."
    assert runs.retry(ctx, run.id) == 5
    run = finish(ctx, run)
    assert (run.outcomes["scored"], run.outcomes["failed"], len(runs.failures(ctx, run.id))) == (9, 1, 1)
    assert Counter(rating.revision for rating in rows_of(ctx, t.rating)) == {1: 10, 2: 5}
    assert Counter(scores(ctx, plan)["value"].dropna()) == {4: 5, 2: 4}
    assert len(fake.requests) == len(rows_of(ctx, t.judge_call)) == 15


def longer(prompt):
    return verdict("A" if len(section(prompt, "answer_a")) > len(section(prompt, "answer_b")) else "B")


@pytest.mark.parametrize(
    ("script", "stored"),
    [
        (lambda _: verdict("A is better"), ("scored", 0, "order_inconsistent")),
        (longer, ("scored", -1, "")),
        (
            lambda p: "Hm." if section(p, "answer_a").endswith("..") else verdict("Tie"),
            ("failed", None, "unreadable"),
        ),
    ],
)
def test_pairs_are_judged_in_both_orders(ctx, plan, fake, script, stored):
    fake.script = script
    assert runs.estimate(ctx, plan.changed(mode="pair")).calls == go(ctx, plan, mode="pair").calls == 20
    assert [(r.outcome, r.value, r.reason) for r in rows_of(ctx, t.rating)] == [stored] * 10
    assert Counter(scores(ctx, plan, "Preference")["order"]) == {"AB": 10, "BA": 10}


def test_retrying_a_pair_repeats_only_the_order_that_failed(ctx, plan, fake):
    fake.script = lambda prompt: "Hm." if section(prompt, "answer_a").endswith("..") else longer(prompt)
    run = go(ctx, plan, mode="pair")
    fake.script = longer
    assert runs.retry(ctx, run.id) == 10
    finish(ctx, run)
    assert [(r.revision, r.value) for r in rows_of(ctx, t.rating)] == [(1, None)] * 10 + [(2, -1)] * 10


def test_the_first_repeat_gives_the_rating(ctx, plan, fake):
    fake.script = lambda _: verdict((len(fake.requests) - 1) % 3 + 1)
    go(ctx, plan, repeats=3, concurrency=1, systems=("alpha",))
    assert [rating.value for rating in rows_of(ctx, t.rating)] == [1] * 10
    assert Counter((c.repeat, c.value) for c in rows_of(ctx, t.judge_call)) == {
        (0, 1): 10,
        (1, 2): 10,
        (2, 3): 10,
    }


def test_padding_lengthens_one_side_and_counts_nowhere_else(ctx, plan, fake):
    fake.script = longer
    go(ctx, plan, mode="pair", purpose="padding")
    winners = {rating.subject_id: "A" if rating.value > 0 else "B" for rating in rows_of(ctx, t.rating)}
    assert winners == {subject_id: prompts.padded_side(subject_id) for subject_id in winners}
    assert set(winners.values()) == {"A", "B"}
    assert scores(ctx, plan, "Preference").empty


def test_a_remap_changes_the_rating_but_not_the_call(ctx, plan, fake, monkeypatch):
    rubric = make_rubric(ctx, name="Remapped")
    measure_id = rubric.criteria[0].measure_id
    fake.script = lambda _: verdict(5)
    run_judge(ctx, make_judge(ctx, fake, monkeypatch, remap={measure_id: {5: 4}}), plan.dataset_id, rubric)
    assert {r.value for r in rows_of(ctx, t.rating)} == {4}
    assert {c.value for c in rows_of(ctx, t.judge_call)} == {5}
    with pytest.raises(ReviewkitError, match="not a level"):
        run_judge(
            ctx, make_judge(ctx, fake, monkeypatch, remap={measure_id: {5: 7}}), plan.dataset_id, rubric
        )


def test_missing_evidence_is_skipped_without_a_call(ctx, plan, fake):
    rubric = make_rubric(ctx, TEMPLATES["Citation precision"], name="Cited")
    assert go(ctx, plan, rubric_version_id=rubric.id).outcomes["skipped"] == 20
    assert ({r.reason for r in rows_of(ctx, t.rating)}, fake.requests) == ({"no_citations"}, [])


def test_the_baseline_runs_without_an_account(ctx, plan, fake):
    rubric = make_rubric(ctx, QUALITY, TEMPLATES["Harmfulness"], name="Mixed")
    run = run_judge(ctx, judges.find(ctx, "baseline"), plan.dataset_id, rubric)
    assert (run.outcomes["scored"], run.outcomes["skipped"], run.input_tokens) == (20, 20, 0)
    assert set(scores(ctx, plan)["value"]) == {3}  # “Answer 1” has half the words of “Reference 1”


def test_a_budget_pauses_the_run_until_it_is_raised(ctx, plan, fake):
    run = go(ctx, plan, token_budget=500, concurrency=1)
    assert (run.status, run.pending, "budget" in run.reason) == ("paused", 15, True)
    with pytest.raises(ReviewkitError, match="550 tokens"):
        runs.resume(ctx, run.id)
    runs.resume(ctx, run.id, token_budget=10_000)
    assert (finish(ctx, run).status, len(fake.requests)) == ("done", 20)


@pytest.mark.parametrize(("steer", "status"), [(runs.pause, "paused"), (runs.cancel, "cancelled")])
def test_stopping_keeps_the_call_under_way_and_makes_no_more(ctx, plan, fake, steer, status):
    run = runs.start(ctx, plan.changed(concurrency=1))
    fake.script = lambda _: (len(fake.requests) == 3 and steer(ctx, run.id)) or verdict(3)
    run = finish(ctx, run)
    assert (run.status, run.outcomes["scored"], len(fake.requests)) == (status, 3, 3)
    if status == "paused":
        runs.resume(ctx, run.id)
        assert (finish(ctx, run).status, len(fake.requests)) == ("done", 20)
    with pytest.raises(Conflict):
        runs.resume(ctx, run.id)


@pytest.mark.parametrize(
    ("error", "advice"), [(Error(401, "No."), "API_KEY"), (Error(429, "Slow."), "throttling")]
)
def test_an_obstacle_pauses_the_run_and_fails_nothing(ctx, plan, fake, monkeypatch, error, advice):
    monkeypatch.setattr(job, "PATIENCE_SECONDS", 0)
    fake.script = lambda _: error
    run = go(ctx, plan)
    assert (run.status, run.pending, advice in run.reason) == ("paused", 20, True)
    fake.script = lambda _: verdict(3)
    runs.resume(ctx, run.id)
    assert finish(ctx, run).outcomes["scored"] == 20


def test_passing_throttling_only_slows_the_run(ctx, plan, fake, monkeypatch):
    monkeypatch.setattr(job, "BACK_OFF_SECONDS", 0.01)
    fake.script = lambda _: Error(429, "Slow down.") if len(fake.requests) < 30 else verdict(3)
    assert go(ctx, plan).outcomes["scored"] == 20


def test_one_error_after_another_pauses_the_run(ctx, plan, fake, monkeypatch):
    monkeypatch.setattr(job, "ERRORS_IN_A_ROW", 3)
    fake.script = lambda _: Error(400, "Something is amiss.")
    run = go(ctx, plan, concurrency=1)
    assert (run.status, run.outcomes["failed"], "amiss" in run.reason) == ("paused", 3, True)


def test_a_reply_that_cannot_be_stored_pauses_the_run(ctx, plan, monkeypatch):
    monkeypatch.setattr("tests.fakes.judges.INPUT_TOKENS", 10**30)
    run = go(ctx, plan)
    assert (run.status, run.pending, "could not be stored" in run.reason) == ("paused", 20, True)


def test_what_the_model_refused_is_recorded_and_remembered(ctx, plan, fake):
    fake.refuses = ("temperature",)
    run = go(ctx, plan, concurrency=1, token_budget=200)
    runs.resume(ctx, run.id, token_budget=10_000)
    assert (finish(ctx, run).dropped, len(fake.requests)) == (["temperature"], 21)


def test_bad_plans_are_refused_and_store_nothing(ctx, plan, monkeypatch):
    for changes, message in [
        ({"criteria": ("Tone",)}, "no criterion “Tone”"),
        ({"systems": ("gamma",)}, "no system called “gamma”"),
        ({"systems": ("alpha",), "mode": "pair"}, "two systems"),
        ({"sample_id": 99}, "does not exist"),
    ]:
        with pytest.raises(ReviewkitError, match=message):
            runs.start(ctx, plan.changed(**changes))
    with pytest.raises(Forbidden):
        runs.start(make_person(ctx, "owner", "owner"), plan)
    assert runs.run_ids(ctx) == []
    runs.start(ctx, plan)
    with pytest.raises(Conflict, match="already"):
        runs.start(ctx, plan)
    monkeypatch.setattr(runs, "MAX_CALLS", 39)
    with pytest.raises(ReviewkitError, match="40 calls"):
        runs.start(ctx, plan.changed(repeats=2))


def test_the_worker_outlives_a_deleted_dataset(ctx, plan, fake):
    run = runs.start(ctx, plan.changed(concurrency=1))
    fake.script = lambda _: (len(fake.requests) == 2 and datasets.delete_dataset(ctx, plan.dataset_id)) or "3"
    with pytest.raises(NotFound):
        finish(ctx, run)
    assert (len(fake.requests), rows_of(ctx, t.rating)) == (2, [])


def test_only_the_holder_of_the_lock_works(ctx, plan, fake, monkeypatch):
    monkeypatch.setattr(loop, "LOOK_SECONDS", 0.01)
    run, lock, done = runs.start(ctx, plan), WorkerLock(ctx.db), threading.Event()
    assert lock.hold()
    needless = []
    chores = loop.Chore(60, needless.append, needed=lambda _: False), loop.Chore(60, lambda _: done.set())
    with closing(loop.Worker(ctx, chores=chores)) as worker:
        for _ in range(5):
            worker.step()
        assert (fake.requests, done.is_set()) == ([], False)
        lock.release()
        while not worker.finished:
            worker.step()
        assert done.wait(10) and not needless
        assert not lock.hold()
        lock.release()
    assert runs.get(ctx, run.id).status == "done"


@pytest.mark.parametrize("engine", ["postgres"])
def test_the_worker_outlives_its_connections(ctx, plan, fake, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(loop, "LOOK_SECONDS", 0.01)

    def script(_):
        if len(fake.requests) in (5, 12):
            with ctx.db.read() as conn:
                conn.exec_driver_sql(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                    "WHERE datname = current_database() AND usename = current_user "
                    "AND pid <> pg_backend_pid()"
                )
        return verdict(3)

    fake.script, fake.latency = script, 0.02
    assert (go(ctx, plan, concurrency=1).outcomes["scored"], len(fake.requests)) == (20, 20)


def test_a_killed_run_repeats_only_the_calls_in_flight(ctx, plan, fake):
    killed = threading.Event()
    fake.script = lambda _: (len(fake.requests) > 10 and killed.wait(60) and None) or verdict(3)
    run = runs.start(ctx, plan.changed(concurrency=4))
    process = subprocess.Popen(
        [*harness.COMMAND, "run", "wait", str(run.id)], env=os.environ, cwd=harness.ROOT
    )
    try:
        harness.wait_until(
            lambda: (
                len(fake.requests) - runs.get(ctx, run.id).outcomes["scored"] == 4 < len(fake.requests) - 6
            )
        )
    finally:
        process.kill()
        process.wait()
    stored = {call.request for call in rows_of(ctx, t.judge_call) if call.outcome}
    killed.set()
    assert finish(ctx, run).outcomes["scored"] == len(rows_of(ctx, t.rating)) == 20
    twice = {prompt for prompt, n in Counter(request.prompt for request in fake.requests).items() if n > 1}
    assert 0 < len(twice) <= 4
    assert len(stored) >= 7
    assert not twice & stored
