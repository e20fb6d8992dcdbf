"""Importing a Bedrock job that was made elsewhere."""

import json

import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.formats.batch import File
from reviewkit.providers.bedrock_jobs import Aws
from reviewkit.services import datasets
from reviewkit.services.bedrock import attaching, planning, submissions
from tests.factories import (
    answer_rows,
    import_files,
    items_of,
    jsonl,
    make_dataset,
    make_rubric,
)
from tests.fakes.bedrock import bedrock_fixture, output_lines, settled  # noqa: F401
from tests.fakes.bedrock_rows import Job
from tests.services.test_bedrock_jobs import TWO, number, ratings, values


@pytest.mark.parametrize("job_type", ["retrieve", "rag", "model", "human"])
@pytest.mark.parametrize("by", ["arn", "files"])
def test_a_plan_that_was_run_by_hand_attaches_to_its_items_once(ctx, bedrock, job_type, by):
    dataset_id = make_dataset(ctx, 5, ("our system", "other"))
    make_rubric(ctx)
    [part] = planning.plan(ctx, dataset_id, bedrock.spec(job_type, systems=["our system"]), ["Quality"]).parts
    bedrock.script = lambda _, seen: number(seen.prompt) + (job_type == "human")
    arn = Aws("").start(part.request, part.upload.data)
    file = File("a_output.jsonl", "\n".join(output_lines(bedrock.jobs[arn], bedrock.script)).encode())

    for _ in range(2):
        attached = (
            attaching.attach_arn(ctx, "answers", arn)
            if by == "arn"
            else attaching.attach_files(ctx, "answers", [file])
        )
        assert settled(ctx, attached).status == "done"

    table = ratings(ctx, dataset_id, "Quality")
    assert (values(table), set(table["system"])) == ({f"q{n}": n + 1 for n in range(5)}, {"our system"})
    assert len(submissions.list_submissions(ctx)) == 1


def test_attaching_reports_rows_of_another_dataset(ctx, bedrock):
    [part] = planning.plan(ctx, make_dataset(ctx, 5), bedrock.spec("rag"), ["Builtin.Correctness"]).parts
    job = Job(part.request, [json.loads(line) for line in part.upload.lines])
    file = File("a_output.jsonl", "\n".join([*output_lines(job, bedrock.script), '{"odd": 1}']).encode())
    import_files(ctx, {"a.jsonl": jsonl(answer_rows(3))}, "fewer")
    import_files(ctx, {"a.csv": "question,answer\nWhy?,Because."}, "unrelated")

    make_dataset(ctx, 7, name="more")
    assert attaching.attach_files(ctx, "fewer", [file]).jobs[0].unmatched == 3
    assert attaching.attach_files(ctx, "more", [file]).jobs[0].missing == 2
    with pytest.raises(ReviewkitError, match="None of the job’s rows"):
        attaching.attach_files(ctx, "unrelated", [file])
    with pytest.raises(ReviewkitError, match="not a job’s output"):
        attaching.attach_files(ctx, "fewer", [File("dataset.jsonl", part.upload.data)])


def test_output_that_names_one_model_twice_is_refused_with_the_cause(ctx, bedrock):
    [part] = planning.plan(ctx, make_dataset(ctx, 2, TWO), bedrock.spec("human"), ["Acceptable"]).parts
    job = Job(part.request, [json.loads(line) for line in part.upload.lines])
    first, second = job.sources
    text = "\n".join(output_lines(job, bedrock.script)).replace(f'"{second}"', f'"{first}"')

    for dataset in ("new", "answers"):
        with pytest.raises(ReviewkitError, match=f"row 1: Both answers are from “{first}”"):
            attaching.attach_files(ctx, dataset, [File("a_output.jsonl", text.encode())])
    assert submissions.list_submissions(ctx) == []


def test_real_knowledge_base_output_lands_on_its_questions(ctx, shared):
    folder = shared / "bedrock"
    dataset_id = import_files(ctx, {"in.jsonl": (folder / "pair_rag_kb_input.jsonl").read_text()}).dataset_id
    output = File.open(folder / "pair_rag_kb_output.jsonl")
    assert attaching.attach_files(ctx, "answers", [output]).notes == []

    ids = {item.prompt: item.id for item in items_of(ctx, dataset_id)}
    turns = [json.loads(line)["conversationTurns"][0] for line in output.data.splitlines()]
    tops = {"Correctness": 2, "Completeness": 4, "Helpfulness": 6, "Logical coherence": 4, "Faithfulness": 4}
    for place, (name, top) in enumerate(tops.items()):
        expected = {
            ids[t["inputRecord"]["prompt"]["content"][0]["text"]]: round(t["results"][place]["result"] * top)
            for t in turns
        }
        assert values(ratings(ctx, dataset_id, name)) == expected
    assert values(ratings(ctx, dataset_id, "Helpfulness"))[ids["Where was Woodrow Wilson born?"]] == 5
    assert datasets.systems(ctx, dataset_id) == ["3UWWAYOA4C"]


def test_real_judge_output_makes_a_new_dataset(ctx, shared):
    output = File.open(shared / "bedrock" / "output_judge_byo.jsonl")
    attached = attaching.attach_files(ctx, "new", [output])
    prompts = {item.id: item.prompt for item in items_of(ctx, attached.dataset_id)}
    table = ratings(ctx, attached.dataset_id, "Correctness")
    assert {prompts[item_id]: value for item_id, value in values(table).items()} == {
        row["inputRecord"]["prompt"]: row["automatedEvaluationResult"]["scores"][0]["result"] * 2
        for row in map(json.loads, output.data.splitlines())
    }
    assert set(table["rater"]) == {"Bedrock amazon.nova-pro-v1:0"}
    assert table["note"].str.contains("candidate response").all()
