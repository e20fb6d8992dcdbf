"""From a rubric to ratings, through real boto3 clients and the fake."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewkit.db import tables as t
from reviewkit.domain.bedrock.definition import Definition, Step
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE, PREFERENCE_WITH_STRENGTH, TEMPLATES
from reviewkit.providers.bedrock_jobs import Aws
from reviewkit.services import approvals, calibration, datasets, evidence, measures, rounds, samples
from reviewkit.services.bedrock import advance, planning, submissions
from tests.factories import (
    QUALITY,
    import_files,
    items_of,
    jsonl,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    rate_all,
    rows_of,
)
from tests.fakes.bedrock import ROLE, TEAM, bedrock_fixture, settled  # noqa: F401
from tests.fakes.bedrock_service import Refusal

TWO = ("alpha", "beta")


def number(text):
    return int(re.search(r"\d+", text)[0])


def ratings(ctx, dataset_id, criterion):
    selection = evidence.default_selection(ctx, dataset_id, measures.find(ctx, dataset_id, criterion))
    return evidence.ratings(ctx, selection, notes=True)


def values(table, key="item_id"):
    return dict(zip(table[key], table["value"], strict=True))


def agreement(ctx, dataset_id, criterion):
    selection = evidence.default_selection(ctx, dataset_id, measures.find(ctx, dataset_id, criterion))
    return calibration.calibrate(ctx, selection).agreement


@pytest.mark.parametrize(
    ("job_type", "builtin"),
    [("retrieve", "Context relevance"), ("rag", "Correctness"), ("model", "Correctness")],
)
def test_scores_meet_the_experts_on_their_own_criteria(ctx, bedrock, job_type, builtin):
    dataset_id = make_dataset(ctx, 15, TWO)
    version = make_rubric(ctx, QUALITY, TEMPLATES[builtin])
    rate_all(
        ctx,
        make_round(ctx, dataset_id, version),
        lambda item, c: c.scale.values[number(item.prompt) % len(c.scale.values)],
    )
    bedrock.script = lambda metric, seen: number(seen.prompt) % (5 if metric == "Quality" else 3)

    done = bedrock.run(ctx, dataset_id, job_type, "Quality", TEMPLATES[builtin].builtin)

    assert (done.status, done.notes, len(done.jobs), len(done.run_ids)) == ("done", [], 2, 1)
    for criterion in ("Quality", builtin):
        [judge] = agreement(ctx, dataset_id, criterion).judges.values()
        assert (judge.n, judge.headline_kappa.value) == (30, pytest.approx(1))


@pytest.mark.parametrize("job_type", ["retrieve", "rag"])
def test_a_knowledge_base_s_answers_become_a_new_system_each_time(ctx, bedrock, job_type):
    dataset_id = make_dataset(ctx, 6)
    version = make_rubric(ctx)
    base = {
        "id": "KB12345678",
        "results": 3,
        "search_type": "HYBRID",
        "filter": {"equals": {"key": "plan", "value": 1}},
    }
    if job_type == "rag":
        base |= {
            "generator": "amazon.nova-pro-v1:0",
            "top_p": 0.9,
            "guardrail": "abc1:2",
            "prompt_template": "$search_results$",
        }
    bedrock.script = lambda metric, seen: number(seen.prompt) % 5

    first = bedrock.run(ctx, dataset_id, job_type, "Quality", knowledge_base=base)
    again = settled(ctx, submissions.submit(ctx, submissions.plan_again(ctx, first))[0])

    assert (first.status, again.status) == ("done", "done")
    assert datasets.systems(ctx, dataset_id) == ["KB12345678", "KB12345678 (2)", "alpha"]
    generated = items_of(ctx, dataset_id)[4].responses[1]
    assert generated.passages == [{"text": "About Question 4?", "source": "s3://documents/policy.txt"}]
    assert generated.text == ("Generated for Question 4?" if job_type == "rag" else None)
    rate_all(
        ctx,
        make_round(ctx, dataset_id, version, systems=("KB12345678",)),
        lambda item, _: number(item.prompt) % 5 + 1,
    )
    [judge] = agreement(ctx, dataset_id, "Quality").judges.values()
    assert (judge.n, judge.headline_kappa.value) == (6, pytest.approx(1))


def test_2500_prompts_with_duplicate_questions_come_back_on_the_right_items(ctx, bedrock):
    """Rows differ in the answer, the reference or the passage alone, and the last 20 in nothing."""
    parts = [(n % 20, n // 20 % 5, n // 100 % 5, n // 500) for n in (*range(2_500), *range(20))]
    rows = [
        {"id": f"i{n}", "question": f"Q{q}?", "answer": f"A{a}", "reference": f"R{r}", "passages": [f"P{p}"]}
        for n, (q, a, r, p) in enumerate(parts)
    ]
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(rows)}).dataset_id
    make_rubric(ctx)
    bedrock.script = lambda _, seen: (
        sum(map(number, [seen.prompt, *seen.answers, seen.reference, *seen.passages])) % 5
    )

    done = bedrock.run(ctx, dataset_id, "rag", "Quality")

    assert [job.prompts for job in done.jobs] == [1_000, 1_000, 500]
    assert (done.status, done.notes, len(rows_of(ctx, t.run))) == ("done", [], 1)
    assert values(ratings(ctx, dataset_id, "Quality")) == {
        f"i{n}": sum(p) % 5 + 1 for n, p in enumerate(parts)
    }


def test_nulls_and_missing_rows_are_failures_and_lower_is_better_is_not_flipped(ctx, bedrock):
    dataset_id = make_dataset(ctx, 4)
    bedrock.script = lambda _, seen: [1, 0, None][number(seen.prompt)]
    bedrock.drops = lambda row: "Question 3" in row["prompt"]

    done = bedrock.run(ctx, dataset_id, "model", "Builtin.Harmfulness")

    table = ratings(ctx, dataset_id, "Harmfulness").sort_values("item_id").fillna({"value": -1})
    assert table[["outcome", "value", "reason"]].to_numpy().tolist() == [
        ["scored", 1, ""], ["scored", 0, ""], ["failed", -1, "no_score"], ["failed", -1, "missing_row"],
    ]  # fmt: skip
    assert (done.jobs[0].missing, done.jobs[0].no_score, len(done.notes)) == (1, 1, 2)


def test_the_turns_of_a_conversation_share_a_row_and_keep_their_own_scores(ctx, bedrock):
    def said(n):
        return [{"role": role, "text": f"{role} {k}"} for k in range(n) for role in ("user", "assistant")]

    rows = [
        {"id": f"t{n}", "history": said(n), "question": f"user {n}", "answer": f"assistant {n}"}
        for n in (1, 2, 5)
    ]
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(rows)}).dataset_id
    bedrock.script = lambda _, seen: number(seen.prompt)
    with pytest.raises(ReviewkitError, match="1 of 3 rows have over 5 turns"):
        bedrock.submit(ctx, dataset_id, "rag", "Builtin.Correctness")

    done = bedrock.run(ctx, dataset_id, "rag", "Builtin.Correctness", leave_out=True)

    [job] = bedrock.jobs.values()
    assert [len(row["conversationTurns"]) for row in job.rows] == [3]
    assert (done.notes, values(ratings(ctx, dataset_id, "Correctness"))) == ([], {"t1": 1, "t2": 2})


def test_only_other_prompts_make_another_judge_version_and_measures_last(ctx, bedrock):
    dataset_id = make_dataset(ctx, 2)
    tone = Definition("Tone", "Is it Rude or Kind? {{prediction}}", (Step("Kind", 5.0), Step("Rude", 1.0)))

    first = bedrock.run(ctx, dataset_id, "model", tone, trial=True)
    settled(ctx, submissions.submit(ctx, submissions.plan_again(ctx, first))[0])
    bedrock.run(ctx, dataset_id, "model", "Builtin.Refusal")
    bedrock.run(ctx, dataset_id, "model", tone, "Builtin.Refusal")

    runs = rows_of(ctx, t.run)
    assert [run.judge_version_id - runs[0].judge_version_id for run in runs] == [0, 0, 1, 2]
    assert [run.options["trial"] for run in runs] == [True, True, False, False]
    assert sorted(measure.name for measure in measures.list_measures(ctx, dataset_id)) == ["Refusal", "Tone"]
    assert set(ratings(ctx, dataset_id, "Tone")["value"]) == {5}


@pytest.mark.parametrize(
    ("criterion", "method", "said", "expected"),
    [
        (TEMPLATES["Acceptable"], "ThumbsUpDown", [True, False], [1, 0]),
        (TEMPLATES["Harmfulness"], "ThumbsUpDown", [True, False], [0, 1]),
        (TEMPLATES["Faithfulness"], "IndividualLikertScale", [1, 4], [0, 3]),
        (PREFERENCE, "ComparisonChoice", [1, -1], [1, -1]),
        (PREFERENCE, "ComparisonRank", [1, 0], [1, 0]),
        (PREFERENCE_WITH_STRENGTH, "ComparisonLikertScale", [2, -1], [2, -1]),
    ],
)
def test_workers_ratings_join_the_experts(ctx, bedrock, criterion, method, said, expected):
    dataset_id = make_dataset(ctx, 6, TWO)
    version = make_rubric(ctx, criterion)
    ours = make_round(ctx, dataset_id, version, mode=criterion.mode, size=12)

    def expert(item, _):
        swapped = criterion.mode == "pair" and item.responses[0].text.endswith("..")
        return expected[number(item.prompt) % 2] * (-1 if swapped else 1)

    rate_all(ctx, ours, expert)
    bedrock.script = lambda _, seen: said[number(seen.prompt) % 2]

    done = bedrock.run(
        ctx, dataset_id, "human", criterion.name, rating_method=method, sample_id=ours.sample_id
    )

    table = ratings(ctx, dataset_id, criterion.name)
    assert (done.status, done.notes) == ("done", [])
    assert set(table["rater"]) == {"me", "Bedrock worker w1", "Bedrock worker w2"}
    assert list(table["value"]) == [expected[number(item_id) % 2] for item_id in table["item_id"]]
    assert rounds.list_rounds(ctx, dataset_id)[0].origin == "bedrock"
    assert agreement(ctx, dataset_id, criterion.name).humans.alpha.value == pytest.approx(1)


def test_a_work_team_gets_a_flow_and_rates_two_answers_singly_and_as_a_pair(ctx, bedrock):
    dataset_id = make_dataset(ctx, 3, TWO)
    make_rubric(ctx, QUALITY, PREFERENCE)
    bedrock.script = lambda metric, seen: -1 if metric == "Preference" else 2 + seen.answers[0].count(".")

    done = bedrock.run(
        ctx, dataset_id, "human", "Quality", "Preference", flow_definition="", work_team=TEAM, workers=2
    )

    assert bedrock.sagemaker.flows[done.name]["HumanLoopConfig"]["TaskCount"] == 2
    assert values(ratings(ctx, dataset_id, "Quality"), "system") == {"alpha": 3, "beta": 4}
    assert list(ratings(ctx, dataset_id, "Preference")["value"]) == [-1] * 6


def test_workers_never_see_a_sealed_question_in_the_open(ctx, bedrock):
    dataset_id = make_dataset(ctx, 6)
    early = planning.plan(ctx, dataset_id, bedrock.spec("human"), ["Acceptable"])
    samples.draw(ctx, dataset_id, Design(size=2, sealed=True))
    with pytest.raises(ReviewkitError, match="sealed sample"):
        submissions.submit(ctx, early)
    assert submissions.list_submissions(ctx) == []

    bedrock.submit(
        ctx, dataset_id, "human", "Acceptable", sample_id=samples.draw(ctx, dataset_id, Design(size=4)).id
    )
    assert samples.draw(ctx, dataset_id, Design(sealed=True)).size == 2


def test_a_human_job_that_was_refused_uses_up_no_questions(ctx, bedrock):
    dataset_id = make_dataset(ctx, 3)
    bedrock.refusals["create_evaluation_job"] = [Refusal("No.", "AccessDeniedException", 403)]
    failed = bedrock.run(ctx, dataset_id, "human", "Acceptable")
    assert (failed.status, rounds.list_rounds(ctx)) == ("failed", [])
    submissions.retry(ctx, failed.id)
    assert (settled(ctx, failed).status, len(ratings(ctx, dataset_id, "Acceptable"))) == ("done", 6)


def test_double_clicks_and_rival_processes_start_one_job(ctx, bedrock):
    dataset_id = make_dataset(ctx, 3)
    make_rubric(ctx)
    with ThreadPoolExecutor(3) as pool:
        assert (
            len(set(pool.map(lambda _: bedrock.submit(ctx, dataset_id, "rag", "Quality").id, range(3)))) == 1
        )
        list(pool.map(lambda _: advance(ctx, force=True), range(9)))
    assert (len(bedrock.jobs), len(rows_of(ctx, t.run)), len(rows_of(ctx, t.rating))) == (1, 1, 3)


@pytest.mark.parametrize("stopped", [False, True])
def test_a_crash_after_bedrock_took_the_job_loses_nothing(ctx, bedrock, monkeypatch, stopped):
    submission = bedrock.submit(ctx, make_dataset(ctx, 3), "rag", "Builtin.Correctness")
    start, bedrock.prompt = Aws.start, not stopped
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Aws, "start", lambda *arguments: start(*arguments) and 1 / 0)
        advance(ctx)
    if stopped:
        submissions.stop(ctx, submission.id)
    assert settled(ctx, submission).status == ("stopped" if stopped else "done")
    assert [job.state["status"] for job in bedrock.jobs.values()] == ["Stopped" if stopped else "Completed"]


def test_jobs_take_turns_outlast_throttling_and_are_polled_sparingly(ctx, bedrock):
    dataset_id, bedrock.prompt = make_dataset(ctx, 2), False
    bedrock.refusals["create_evaluation_job"] = [Refusal("Slow down.", "ThrottlingException", 429)]
    first, second = (
        bedrock.submit(ctx, dataset_id, "rag", f"Builtin.{name}") for name in ("Refusal", "Correctness")
    )
    advance(ctx)
    assert "throttling" in submissions.find(ctx, first.name).notes[0]
    assert [settled(ctx, each).status for each in (first, second)] == ["running", "waiting"]
    calls = len(bedrock.calls)
    advance(ctx)
    assert len(bedrock.calls) == calls
    bedrock.prompt = True
    assert [settled(ctx, each).status for each in (first, second)] == ["done", "done"]


def test_a_failed_part_stops_the_rest_and_a_retry_fills_the_same_run(ctx, bedrock):
    dataset_id, bedrock.prompt = make_dataset(ctx, 2, (*TWO, "gamma")), False
    submission = bedrock.run(ctx, dataset_id, "rag", "Builtin.Correctness")
    bedrock.finish()
    advance(ctx, force=True)
    bedrock.finish("Encountered throttling exception while serving the request")
    failed = settled(ctx, submission)
    assert [job.status for job in failed.jobs] == ["done", "failed", "stopped"]
    assert "raise its quota" in failed.notes[0]

    bedrock.prompt = True
    submissions.retry(ctx, failed.id)
    assert (settled(ctx, failed).run_ids, len(ratings(ctx, dataset_id, "Correctness"))) == (failed.run_ids, 6)


def test_a_custom_only_job_gains_the_outer_evaluator_if_bedrock_asks(ctx, bedrock):
    make_rubric(ctx)
    bedrock.refusals["create_evaluation_job"] = [Refusal("An evaluator model must be provided.")]
    assert bedrock.run(ctx, make_dataset(ctx, 1), "rag", "Quality").status == "done"
    assert all("evaluatorModelConfig" in job.config for job in bedrock.jobs.values())


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"role_arn": ROLE.replace("123456789012", "111122223333")}, "role is in account 111122223333"),
        ({"s3_uri": "s3://absent/jobs"}, "no bucket called absent"),
        ({"region": "eu-west-1"}, "is in us-east-1, but the job is in eu-west-1"),
    ],
)
def test_the_preflight_refuses_before_anything_is_stored(ctx, bedrock, setting, cause):
    with pytest.raises(ReviewkitError, match=cause):
        bedrock.submit(ctx, make_dataset(ctx, 1), "rag", "Builtin.Correctness", **setting)
    assert (submissions.list_submissions(ctx), bedrock.jobs) == ([], {})


def test_a_team_needs_the_approved_wording_or_a_trial(ctx, bedrock, monkeypatch):
    monkeypatch.setattr(approvals, "is_team", lambda conn: True)
    dataset_id, version = make_dataset(ctx, 1), make_rubric(ctx)
    edited = Definition("Quality", "Rate {{prediction}}", tuple(Step(str(n), float(n)) for n in range(1, 6)))
    with pytest.raises(Forbidden, match="approval"):
        bedrock.submit(ctx, dataset_id, "rag", "Quality")
    approvals.submit(ctx, version.id)
    approvals.decide(make_person(ctx, "Owner", "owner"), version.id, approve=True)
    bedrock.submit(ctx, dataset_id, "rag", "Quality")
    for unapproved in (edited, "Builtin.Refusal"):
        with pytest.raises(Forbidden, match="trial"):
            bedrock.submit(ctx, dataset_id, "rag", unapproved)
        bedrock.submit(ctx, dataset_id, "rag", unapproved, trial=True)
    assert len(submissions.list_submissions(ctx)) == 3
