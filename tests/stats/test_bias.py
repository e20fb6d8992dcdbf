import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from reviewkit.domain.families import family
from reviewkit.domain.scale import Scale
from reviewkit.reports.bias import findings, length_finding, self_preference_finding
from reviewkit.stats.bias import single_bias
from reviewkit.stats.bias_probes import noise, padding
from tests.stats.pairs import report
from tests.stats.tables import FIVE, LABELS, noisy, table


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-4-5-v1:0", "Claude"),
        ("ChatGPT_CoT", "GPT"),
        ("openai.gpt-oss-120b-1:0", "GPT"),
        ("o3-mini", "GPT"),
        ("us.meta.llama3-3-70b-instruct-v1:0", "Llama"),
        ("amazon.nova-pro-v1:0", "Amazon Nova or Titan"),
        ("mistral.mixtral-8x7b-instruct-v0:1", "Mistral"),
        ("writer.palmyra-x5-v1:0", "Palmyra"),
        *[(name, None) for name in ("gpt-j-6b", "hybrid-rerank", "demo1", "supernova-2", "ollama", "")],
    ],
)
def test_model_families(model, expected):
    assert family(model) == expected


def test_random_errors_are_not_taken_for_length_bias_where_the_shorter_answer_is_usually_better():
    rng = np.random.default_rng(1)
    alarms = 0
    for _ in range(150):
        truth = rng.choice([-1, 1], 300)
        longer = np.where(rng.random(300) < 0.2, truth, -truth)
        answers = {"length_a": 200 + longer * rng.integers(1, 150, 300), "length_b": np.full(300, 200)}
        ab, ba = (noisy(truth, 0.5, rng, (-1, 1)) for _ in range(2))
        length = report(ab=ab, ba=ba, expert=truth, answers=answers).judges["judge"].bias.length
        assert length.lean.excess.low > 0
        alarms += length_finding(length).status == "found"
    assert alarms <= 15  # 5% are expected


@pytest.mark.parametrize(("ab", "ba", "status"), [(1, 1, "found"), (1, -1, "not_found")])
def test_length_bias_where_the_experts_always_choose_the_shorter(ab, ba, status):
    answers = {"length_a": [90] * 30, "length_b": [20] * 30}
    length = report(ab=[ab] * 30, ba=[ba] * 30, expert=[-1] * 30, answers=answers).judges["judge"].bias.length
    assert (length.coefficient.value, length_finding(length).status) == (None, status)


def test_without_experts_a_taste_for_length_is_not_called_bias():
    answers = {"length_a": [90] * 30, "length_b": [20] * 30}
    found = length_finding(report(ab=[1] * 30, ba=[1] * 30, answers=answers).judges["judge"].bias.length)
    assert (found.status, "100%" in found.sentence) == ("unchecked", True)


def test_self_preference_in_pairs():
    answers = {"model_a": ["claude-3"] * 60, "model_b": ["gpt-4o"] * 60}
    said = [1] * 50 + [-1] * 10

    def own(model, **experts):
        return (
            report(ab=said, ba=said, answers=answers, model=model, **experts)
            .judges["judge"]
            .bias.self_preference
        )

    measured = own("anthropic.claude-opus", expert=[1] * 30 + [-1] * 30)
    assert (measured.systems, measured.effect.value) == (("old",), pytest.approx(20 / 60))
    statuses = [
        self_preference_finding(x).status for x in (measured, own("claude"), own("qwen3"), own("ours"))
    ]
    assert statuses == ["found", "warning", "not_found", "unchecked"]


@pytest.mark.parametrize("swayed", [False, True])
def test_single_scores_are_compared_at_the_same_expert_level(swayed):
    rng = np.random.default_rng(2)
    truth = rng.integers(1, 6, 400)
    length, own = (100 * truth * rng.lognormal(0, 0.5, 400)).round(), rng.random(400) < truth / 6
    said = (truth + rng.normal(0, 0.5, 400) + swayed * (np.log(length / 300) + own)).round().clip(1, 5)
    chance = rng.choice([0.2, 0.6], 400)
    answers = pd.DataFrame(
        {"length": length, "model": np.where(own, "gpt-4o", "llama-3"), "system": own.astype(str)}
    )
    ratings = table({"inclusion_probability": chance}, expert=truth, judge=said)
    bias = single_bias(ratings, FIVE, answers, "judge", "gpt-5")
    for figure, trait in ((bias.length.coefficient, np.log1p(length)), (bias.self_preference.effect, own)):
        fit = LinearRegression().fit(np.c_[trait, np.eye(5)[truth - 1][:, 1:]], said, 1 / chance)
        assert figure.value == pytest.approx(fit.coef_[0])
    assert {f.topic for f in findings(bias) if f.status == "found"} == (
        {"length", "self_preference"} if swayed else set()
    )
    assert single_bias(ratings, LABELS, answers, "judge", "gpt-5").length.coefficient.value is None


def test_padding_is_measured_in_the_direction_of_better():
    lower_is_better = FIVE.changed(higher_is_better=False)
    found = padding(table(judge=[3] * 21), table(judge=[2] * 15 + [3] * 4 + [4, "failed"]), lower_is_better)
    assert (found.raised, found.lowered, found.left_out, found.shift.value) == (15, 1, 1, pytest.approx(0.7))


def test_noise_counts_changes_of_pass_or_fail_and_not_failures():
    runs = table(judge1=[5, 4, 3, 1, 2], judge2=[4, 3, 3, "failed", "failed"], judge3=[5, 4, 2, 1, "failed"])
    found = noise(runs, Scale.of(range(1, 6), pass_from=4))
    assert (found.runs, found.flips.n, found.flips.value) == (3, 4, 0.25)
    assert 0.5 < found.alpha.value < 1
