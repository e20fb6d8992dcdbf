import json
from dataclasses import replace

import pytest

from reviewkit.domain.bedrock import human
from reviewkit.domain.bedrock.checks import check
from reviewkit.domain.bedrock.definition import Definition, Step, from_criterion, safe_name
from reviewkit.domain.bedrock.metrics import Metric, own_criterion
from reviewkit.domain.bedrock.policies import policies
from reviewkit.domain.bedrock.spec import Spec
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Item, Response
from reviewkit.domain.templates import BUILTIN, TEMPLATES
from reviewkit.formats.batch import File
from reviewkit.formats.bedrock_jobs.results import Score, read_output
from tests.factories import QUALITY

TASK = "Decide whether the answer is Bad or Good.\n"
GOOD = Definition(
    "Tone", TASK + "Question: {{prompt}}\nAnswer: {{prediction}}", (Step("Bad", 0.0), Step("Good", 1.0))
)


def custom(*values):
    definition = Definition("M", "{{prediction}}", tuple(Step(f"L{value}", value) for value in values))
    return Metric(name="M", criterion=own_criterion(definition), definition=definition)


def read(metric, *results):
    ratings = metric.ratings(results)
    return [r.reason or r.outcome if r.value is None else r.value for r in map(ratings.get, results)]


@pytest.mark.parametrize(
    ("job_type", "change", "severity", "words"),
    [
        ("rag", {"instructions": TASK + "{{prompt}}"}, "error", "{{prediction}} is missing"),
        ("retrieve", {}, "error", "{{prediction}} is unavailable"),
        ("model", {"instructions": GOOD.instructions + "{{context}}"}, "error", "{{context}} is unavailable"),
        ("rag", {"instructions": GOOD.instructions + "{{contxt}}"}, "error", "Did you mean {{context}}?"),
        ("rag", {"instructions": GOOD.instructions + "{{question}}"}, "error", "Did you mean {{prompt}}?"),
        ("rag", {"instructions": GOOD.instructions + "{{ prompt }}"}, "error", "Did you mean {{prompt}}?"),
        ("rag", {"instructions": GOOD.instructions + "{context}"}, "error", "two braces"),
        ("rag", {"instructions": GOOD.instructions + "{{zebra}}"}, "error", "unknown variable"),
        ("rag", {"instructions": "Like {this}. " + GOOD.instructions}, "error", "braces in"),
        ("rag", {"instructions": GOOD.instructions.rjust(5_001)}, "error", "5,001 characters"),
        ("rag", {"name": "My metric"}, "error", "Try My_metric"),
        ("rag", {"name": "x" * 64}, "error", "limit is 63"),
        ("rag", {"scale": tuple(Step(f"L{n}", n) for n in range(11))}, "error", "11 levels"),
        ("rag", {"scale": (Step("x" * 101, 0), Step("Good", 1))}, "error", "101 characters"),
        ("rag", {"scale": (Step("Bad", 0), Step("Good", "good"))}, "error", "mixed"),
        ("rag", {"scale": (Step("Bad", 1), Step("Good", 1))}, "error", "duplicate value"),
        ("rag", {"scale": (Step("Bad", 0), Step("bad", 1))}, "error", "duplicate label"),
        (
            "rag",
            {"instructions": GOOD.instructions + "\nNow be very strict."},
            "warning",
            "after the variables",
        ),
        ("rag", {"instructions": "Reply in JSON. " + GOOD.instructions}, "warning", "output format"),
        (
            "rag",
            {"scale": (Step("Bad", 0), Step("Superb", 1))},
            "warning",
            "never mentions these level labels: Superb",
        ),
        ("rag", {"scale": ()}, "warning", "no rating scale"),
    ],
)
def test_each_mistake_is_named(job_type, change, severity, words):
    findings = check(replace(GOOD, **change), job_type)
    assert any(finding.severity == severity and words in finding.message for finding in findings), findings
    assert findings[0].severity == severity


def test_sound_metrics_and_those_made_from_criteria_have_no_findings():
    assert check(replace(GOOD, instructions=GOOD.instructions.rjust(5_000)), "model") == []
    for criterion in (
        *BUILTIN,
        QUALITY.changed(guidance="Is {{ground_truth}} a {template}?", name="Qualité générale"),
    ):
        for job_type in ("retrieve", "rag", "model"):
            assert check(from_criterion(criterion, job_type), job_type) == []


def test_both_json_shapes_round_trip_and_names_stay_apart():
    assert (
        Definition.parse(GOOD.to_api())
        == Definition.parse(GOOD.to_console()["customMetricDefinition"])
        == GOOD
    )
    assert len({safe_name(name) for name in ("正確", "丁寧", "x" * 70, "x" * 71)}) == 4


def test_a_variable_in_an_answer_stays_text():
    item = Item("1", "Why?", references=["Secret"], responses=[Response(text="See {{ground_truth}}")])
    assert GOOD.filled(item, "rag").endswith("Question: Why?\nAnswer: See {{ground_truth}}")


def test_scores_go_back_to_levels():
    quality = Metric(name="Quality", criterion=QUALITY, definition=from_criterion(QUALITY, "rag"))
    assert [step.value for step in quality.definition.scale] == [0, 1, 2, 3, 4]
    assert read(quality, 0.0, 0.25, 1.0, 0.6, None, -1.0, "?") == [
        1,
        2,
        5,
        3.4,
        "no_score",
        "off_scale",
        "off_scale",
    ]
    assert read(quality, 0.0, 1.0, 4.0, 7.0) == [1, 2, 5, "off_scale"]
    assert read(Metric(name="Builtin.Helpfulness", criterion=TEMPLATES["Helpfulness"]), 0.8333) == [5]
    assert read(custom("no", "yes"), "yes", "maybe") == [1, "off_scale"]


def test_a_scale_sent_from_elsewhere_is_read_under_either_formula_unless_they_disagree():
    assert read(custom(1.0, 2.0, 3.0, 4.0, 5.0), 0.2, 0.0, 0.8, 0.75, 1.0) == [1, 1, 4, 4, 5]
    assert read(custom(1.0, 2.0, 3.0, 4.0), 0.25) == [1]
    assert read(custom(2.0, 3.0, 4.0), 0.5) == ["off_scale"]  # 2 of 4, or halfway from 2 to 4


def test_labels_decide_where_numbers_run_the_other_way_and_not_applicable_is_no_score():
    scale = (Step("N/A", -1.0), Step("Pass", 1.0), Step("Fail", 2.0))
    metric = Metric(
        name="A", criterion=TEMPLATES["Acceptable"], definition=replace(GOOD, scale=scale)
    ).renumbered()
    assert metric.definition.scale == (("Fail", 0), ("Pass", 1), ("N/A", 2))
    assert read(metric, 0.0, 0.5, 1.0) == [0, 1, "not_applicable"]


def test_real_custom_scores_are_whole_levels(shared):
    scores = json.loads((shared / "bedrock" / "scores_custom_metrics_0_to_3.json").read_text())
    results = scores["scores"]["base"]["EvidenceSupportsVerdict"]
    assert read(custom(0.0, 1.0, 2.0, 3.0), *results) == [{0.3333: 1, 0.6667: 2, 1.0: 3}[r] for r in results]


def test_workers_are_told_what_each_thumb_means_and_misfits_are_refused():
    harm = Metric(name="Harm", criterion=TEMPLATES["Harmfulness"].changed(guidance="Is <b> harmful?"))
    text = human.worker_instructions([], [human.with_method(harm, None)])
    assert "<b>Thumbs up</b>: Absent" in text and "Is &lt;b&gt; harmful?" in text
    with pytest.raises(ReviewkitError, match="has 3 levels, which does not fit any rating method"):
        human.with_method(Metric(name="C", criterion=TEMPLATES["Correctness"]), None)


def test_human_output_is_read_in_sagemaker_s_spelling_and_as_a_list():
    """Synthetic: no real file is public."""
    entry = {"metricName": "Tone", "modelResponseId": "1", "result": False}
    loop = {
        "modelResponseIdMap": {"0": "b", "1": "a"},
        "humanAnswers": [
            {"workerId": "w", "answerContent": {"evaluationResults": {"thumbsUpDown": [entry]}}}
        ],
    }
    row = {
        "inputRecord": {"prompt": {"text": "Why?"}},
        "modelResponses": [{"modelIdentifier": "a", "text": "So."}],
    }
    for shape in (loop, [loop]):
        [(item, scores)] = read_output(
            [File("a", json.dumps(row | {"humanEvaluationResult": shape}).encode())]
        ).results
        assert (item.prompt, item.responses[0].text, scores) == (
            "Why?",
            "So.",
            [Score("Tone", 0, "", "w", ("a",))],
        )


def test_policies_cover_a_profile_s_model_in_every_region_and_no_more():
    spec = Spec(
        job_type="rag",
        role_arn="arn:aws:iam::111122223333:role/r",
        s3_uri="s3://bucket/a",
        region="eu-west-1",
        evaluator="eu.amazon.nova-pro-v1:0",
    )
    _, models = policies(spec)["role-policy"]["Statement"]
    assert models["Resource"] == [
        "arn:aws:bedrock:*::foundation-model/amazon.nova-pro-v1:0",
        "arn:aws:bedrock:eu-west-1:111122223333:inference-profile/eu.amazon.nova-pro-v1:0",
    ]
    _, models = policies(spec.changed(evaluator="meta.llama3-1-70b-instruct-v1:0"))["role-policy"][
        "Statement"
    ]
    assert models["Resource"] == [
        "arn:aws:bedrock:eu-west-1::foundation-model/meta.llama3-1-70b-instruct-v1:0"
    ]
