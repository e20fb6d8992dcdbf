import json
import subprocess
import sys

import pytest

from reviewkit.db import tables as t
from reviewkit.domain.templates import PREFERENCE, TEMPLATES
from reviewkit.providers import aws
from tests.factories import QUALITY, import_files, jsonl, make_dataset, make_round, make_rubric, rate_all
from tests.fakes.bedrock import EVALUATOR, FLOW, ROLE, TEAM, bedrock_fixture  # noqa: F401
from tests.fakes.bedrock_rows import Job
from tests.fakes.bedrock_service import Refusal, service_model, validate
from tests.fakes.judges import FakeConverse, verdict

WHERE = ["--role-arn", ROLE, "--s3-uri", "s3://bucket/jobs"]
TONE = {
    "metricName": "Tone",
    "instructions": "Is it Rude or Kind?\n{{ground_truth}}\n{{prediction}}",
    "ratingScale": [
        {"definition": "Rude", "value": {"floatValue": 1}},
        {"definition": "Kind", "value": {"floatValue": 2}},
    ],
}


@pytest.fixture
def tone(tmp_path):
    (tmp_path / "tone.json").write_text(json.dumps({"customMetricDefinition": TONE}), encoding="utf-8-sig")
    return tmp_path / "tone.json"


@pytest.fixture
def plan(cli, tmp_path, monkeypatch):
    """Returns the planned jobs, once the fake's rules have accepted them."""
    monkeypatch.setattr(aws, "client", lambda *_, **__: pytest.fail("Planning must not call AWS."))
    out = tmp_path / "out"

    def run(job_type, *options, code=0, dataset="answers"):
        judges = ["--flow-definition", FLOW] if job_type == "human" else ["--evaluator", EVALUATOR]
        outcome = cli(
            "bedrock",
            "plan",
            "--dataset",
            dataset,
            "--job-type",
            job_type,
            *WHERE,
            *judges,
            *options,
            "--out",
            out,
            code=code,
        )
        if code:
            assert not out.exists()
            return outcome.err
        jobs = []
        for folder in sorted(out.iterdir()):
            request = json.loads((folder / "request.json").read_text())
            validate(
                service_model("bedrock").operation_model("CreateEvaluationJob").input_shape,
                request,
                ["General"],
            )
            jobs.append(
                Job(
                    request,
                    [json.loads(line) for line in (folder / "dataset.jsonl").read_bytes().splitlines()],
                )
            )
        return jobs

    return run


def test_check_exits_with_0_1_or_2(ctx, cli, tone):
    assert cli("metric", "check", tone, "--job-type", "rag", "--json").json["ok"]
    assert "{{context}} is missing" in cli("metric", "check", tone, "--job-type", "retrieve", code=1).out
    import_files(ctx, {"a.csv": "question,answer,reference\nA?,a,\nB?,b,b\nC?,c,"})
    assert (
        "2 of 3 rows lack"
        in cli("metric", "check", tone, "--job-type", "rag", "--dataset", "answers", code=1).out
    )
    tone.write_text(json.dumps([TONE | {"metricName": f"m{n}"} for n in range(11)]))
    assert "at most 10" in cli("metric", "check", tone, "--job-type", "rag", code=1).out
    tone.write_text("{")
    assert "not valid JSON" in cli("metric", "check", tone, "--job-type", "rag", code=2).err


def test_a_criterion_is_drafted_previewed_and_saved(ctx, cli, tone, plan):
    rate_all(ctx, make_round(ctx, make_dataset(ctx, 4), make_rubric(ctx), size=2), lambda *_: 4)
    tone.write_text(cli("metric", "draft", "Quality", "--job-type", "rag").out)
    assert "[1] Passage 0." in cli("metric", "preview", tone, "--job-type", "rag", "--dataset", "answers").out
    cli("metric", "save", tone, "--job-type", "rag")
    assert list(plan("rag", "--metric", "saved:Quality")[0].custom) == ["Quality"]


def test_a_metric_is_tried_on_rated_items_first(ctx, cli, tone, monkeypatch):
    rate_all(ctx, make_round(ctx, make_dataset(ctx, 4), make_rubric(ctx), size=2), lambda *_: 4)
    tone.write_text(cli("metric", "draft", "Quality", "--job-type", "rag").out)
    with FakeConverse(lambda prompt: verdict(2)) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        tried = cli(
            "metric",
            "try",
            tone,
            "--job-type",
            "rag",
            "--dataset",
            "answers",
            "--model",
            "m",
            "--items",
            3,
            "--json",
        )
    assert [(row["experts"], row["judge"]) for row in tried.json] == [(["4"], "2"), (["4"], "2"), ([], "2")]


def test_planning_changes_nothing_and_gives_each_system_an_equal_job(ctx, plan, tone):
    make_dataset(ctx, 3, ("us.model:1/a", "b"))

    def everything():
        with ctx.db.read() as conn:
            return [conn.execute(table.select()).all() for table in t.metadata.sorted_tables]

    before = everything()
    first, second = plan("model", "--metric", "Builtin.Coherence", "--metric", tone)
    assert everything() == before
    assert first.dataset["metricNames"] == ["Builtin.Coherence", "Tone"]
    assert first.custom == second.custom
    assert [level["value"]["floatValue"] for level in first.custom["Tone"]["ratingScale"]] == [0, 1]
    assert first.rows[0] == {
        "prompt": "Question 0?\n\nRetrieved passages:\n[1] Passage 0.",
        "referenceResponse": "Reference 0.",
        "modelResponses": [{"response": "Answer 0..", "modelIdentifier": "b"}],
    }


@pytest.mark.parametrize(
    ("file", "job_type", "options", "rows"),
    [
        ("input_rag_generate_byo.jsonl", "rag", ["--metric", "Builtin.CitationPrecision"], 50),
        ("input_rag_generate_byo.jsonl", "retrieve", ["--metric", "Builtin.ContextCoverage"], 50),
        ("input_judge_byo.jsonl", "model", ["--metric", "Builtin.Faithfulness"], 30),
        ("input_judge_byo.jsonl", "human", ["--metric", "Acceptable"], 30),
        (
            "input_rag_knowledge_base.jsonl",
            "retrieve",
            ["--metric", "Builtin.ContextCoverage", "--knowledge-base", "KB1"],
            15,
        ),
    ],
)
def test_aws_s_own_samples_plan(cli, plan, shared, file, job_type, options, rows):
    cli("import", shared / "bedrock" / file, "--dataset", "answers")
    assert sum(len(job.rows) for job in plan(job_type, *options)) == rows


@pytest.mark.parametrize(
    ("job_type", "options", "cause"),
    [
        ("rag", "--metric Builtin.ContextRelevance", "not available for the job type rag"),
        ("model", "--metric Builtin.Corectness", "Did you mean Builtin.Correctness?"),
        ("rag", "--metric Nonsense", "This workspace has: Quality"),
        ("rag", "--metric absent.json", "cannot be opened"),
        ("rag", "--metric Preference", "only a human job"),
        ("rag", "--metric Builtin.CitationPrecision", "2 of 2 rows have no citations"),
        ("retrieve", "--metric Builtin.ContextCoverage", "1 of 2 rows have no reference"),
        ("rag", "--metric Quality --s3-uri s3://bucket/a=b", "must look like s3://"),
        ("rag", "--metric Quality --role-arn admin", "must look like arn:aws:iam"),
        (
            "rag",
            "--metric Quality --evaluator "
            f"arn:aws:bedrock:us-east-1:{'1' * 12}:application-inference-profile/a",
            "cannot judge",
        ),
        ("rag", "--metric Quality --system gamma", "no system called"),
        ("rag", "--metric Quality --knowledge-base KB1", "--generator"),
        (
            "rag",
            "--metric Quality --knowledge-base KB1 --generator a.b --temperature 0 --top-p 1",
            "not both",
        ),
        ("retrieve", '--metric Quality --knowledge-base KB1 --filter {"plan":1}', "A filter looks like"),
        ("human", "--metric Correctness", "does not fit any rating method"),
        ("human", "--metric Quality --rating-method ThumbsUpDown", "does not fit ThumbsUpDown"),
        ("human", "--metric Quality --rating-method ComparisonRank", "exactly two systems"),
        ("human", "--metric Builtin.Faithfulness", "no built-in metrics"),
    ],
)
def test_mistakes_are_refused_with_nothing_written(ctx, plan, job_type, options, cause):
    rows = [
        {"question": q, "answer": "a", "passages": ["p"], "reference": r}
        for q, r in (("A?", "r"), ("B?", None))
    ]
    import_files(ctx, {"a.jsonl": jsonl(rows)})
    make_rubric(ctx, QUALITY, PREFERENCE, TEMPLATES["Correctness"])
    assert cause in plan(job_type, *options.split(), code=2)


def test_a_job_is_submitted_and_rerun_by_name_and_leaves_its_defaults(ctx, cli, bedrock):
    make_dataset(ctx, 2)
    job = [
        "bedrock",
        "submit",
        "--dataset",
        "answers",
        "--job-type",
        "rag",
        "--metric",
        "Builtin.Refusal",
        "--wait",
        "--json",
    ]
    first = cli(
        *job,
        "--name",
        "nightly",
        "--trial",
        "--role-arn",
        ROLE,
        "--s3-uri",
        bedrock.s3_uri,
        "--evaluator",
        EVALUATOR,
    ).json
    second = cli("bedrock", "rerun", "nightly", "--wait", "--json").json
    assert (first["status"], second["status"], second["trial"]) == ("done", "done", True)
    assert first["runs"] != second["runs"]

    bedrock.refusals["create_evaluation_job"] = [Refusal("The model version has reached end of life.")]
    assert "Choose a newer one" in cli(*job, code=1).json["notes"][0]
    assert [row["status"] for row in cli("bedrock", "list", "--json").json] == ["failed", "done", "done"]


def test_the_doctor_finds_the_team_on_a_later_page_and_misses_the_cors_rule(cli, bedrock):
    found = cli(
        "bedrock", "doctor", "--s3-uri", bedrock.s3_uri, "--role-arn", ROLE, "--work-team", TEAM, "--json"
    ).json
    assert ("The work team exists." in found["passed"], len(found["warnings"])) == (True, 1)
    assert "CORS" in found["warnings"][0]
    assert "no such work team" in cli("bedrock", "doctor", "--work-team", f"{TEAM}x", code=1).out


def test_an_idle_step_loads_nothing_heavy(ctx):
    code = (
        "import sys; from reviewkit.cli.workspace import context; "
        "from reviewkit.services.bedrock import advance;"
        "advance(context()); print(sorted({'boto3', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
