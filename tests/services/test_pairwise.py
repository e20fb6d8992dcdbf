"""Scripted judges, diagnosed through real runs."""

from dataclasses import replace
from itertools import count

import pytest

from reviewkit.domain.errors import Forbidden
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import bias, pairwise, runs, samples
from tests.factories import (
    SAFE,
    import_files,
    jsonl,
    make_person,
    make_round,
    make_rubric,
    rate_all,
    selection_of,
)
from tests.fakes.judges import FakeChat, finish, make_judge, run_judge, section, verdict

QUESTIONS = 36


@pytest.fixture
def dataset_id(ctx):
    """`new` is right on three questions in four and `old` on the rest. Length has nothing to do with it."""
    rows = [
        {
            "item_id": f"q{n}",
            "question": f"Question {n}?",
            "system": system,
            "model": model,
            "answer": ("Right" if (n % 4 > 0) == (system == "new") else "Wrong")
            + ", yes" * ((n % 3 > 0) == (system == "new")),
            "topic": "rare" if n % 4 == 0 else "common",
        }
        for n in range(QUESTIONS)
        for system, model in (("old", "llama-3"), ("new", "claude-sonnet"))
    ]
    return import_files(ctx, {"answers.jsonl": jsonl(rows)}).dataset_id


def picks(rule):
    return lambda p: verdict(
        "A is better" if rule(section(p, "answer_a"), section(p, "answer_b")) else "B is better"
    )


def found(checked):
    return {each.topic for each in checked.findings if each.status == "found"}


@pytest.mark.parametrize(
    ("rule", "biases", "win_rate"),
    [
        (lambda a, b: True, {"position"}, 0.5),
        (lambda a, b: len(a) > len(b), {"length", "padding"}, 2 / 3),
        (lambda a, b: a.startswith("Right"), set(), 0.75),
    ],
    ids=["first", "longer", "fair"],
)
def test_a_judge_of_pairs_is_diagnosed(ctx, dataset_id, monkeypatch, rule, biases, win_rate):
    rubric = make_rubric(ctx, PREFERENCE)
    round_ = make_round(ctx, dataset_id, rubric, mode="pair")
    rate_all(ctx, round_, lambda item, _: 1 if item.responses[0].text.startswith("Right") else -1)
    with FakeChat(picks(rule)) as fake:
        run_judge(ctx, make_judge(ctx, fake, monkeypatch), dataset_id, rubric, mode="pair")
        selection = selection_of(ctx, dataset_id, "Preference")
        finish(ctx, runs.start(ctx, bias.check(ctx, selection, "Scripted").probes["padding"]))
    assert found(bias.check(ctx, selection, "Scripted")) == biases
    report = pairwise.compare(ctx, selection).report
    [experts], [judge] = report.experts.win_rates, report.judges["Scripted"].preferences.win_rates
    assert (experts.system, experts.rate.value, judge.rate.value) == ("new", 0.75, pytest.approx(win_rate))


def test_the_probes_of_a_judge_of_single_answers(ctx, dataset_id, monkeypatch):
    rubric, calls = make_rubric(ctx, SAFE), count()
    rate_all(
        ctx, make_round(ctx, dataset_id, rubric, size=40), lambda i, _: int("Right" in i.responses[0].text)
    )
    with FakeChat(
        lambda p: verdict("Pass" if "Right" in (a := section(p, "answer")) or len(a) > 40 else "Fail")
    ) as fake:
        run_judge(ctx, make_judge(ctx, fake, monkeypatch, model="claude-opus"), dataset_id, rubric)
        selection = selection_of(ctx, dataset_id, "Safe")
        before = bias.check(ctx, selection, "Scripted")
        assert (found(before), before.bias.self_preference.systems) == (set(), ("new",))

        finish(ctx, runs.start(ctx, before.probes["padding"]))
        padded = bias.check(ctx, selection, "Scripted")
        assert (found(padded), padded.bias.length) == ({"padding"}, before.bias.length)

        fake.script = lambda prompt: verdict("Pass" if next(calls) % 3 else "Fail")
        finish(ctx, runs.start(ctx, before.probes["noise"].changed(concurrency=1)))
    noise = (checked := bias.check(ctx, selection, "Scripted")).bias.noise
    assert (noise.runs, noise.flips.n, noise.flips.value, "noise" in found(checked)) == (3, 40, 1, True)


def test_a_judge_run_on_a_tilted_sample_is_weighted_before_anyone_rates(ctx, dataset_id, monkeypatch):
    sample = samples.draw(
        ctx, dataset_id, Design(mode="pair", size=16, stratify_by="topic", equal_strata=True)
    )
    with FakeChat(picks(lambda a, b: a.startswith("Right"))) as fake:
        run_judge(
            ctx,
            make_judge(ctx, fake, monkeypatch),
            dataset_id,
            make_rubric(ctx, PREFERENCE),
            sample_id=sample.id,
        )
    selection = selection_of(ctx, dataset_id, "Preference")
    [match] = pairwise.compare(ctx, selection).report.judges["Scripted"].preferences.win_rates
    assert (match.wins, match.losses, match.rate.value) == (8, 8, pytest.approx(0.75))
    with pytest.raises(Forbidden):
        pairwise.compare(make_person(ctx, "Ax"), selection)


def test_a_sealed_samples_verdicts_stay_out_of_sight(ctx, dataset_id):
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, PREFERENCE), mode="pair", size=3, sealed=True)
    rate_all(ctx, round_, lambda *_: 1)
    selection = selection_of(ctx, dataset_id, "Preference")
    assert pairwise.compare(ctx, selection).report.pairs == 0
    sealed = replace(selection, sample_ids=(round_.sample_id,))
    for look in (lambda: pairwise.compare(ctx, sealed), lambda: bias.check(ctx, sealed, "Any")):
        with pytest.raises(Forbidden, match="sealed"):
            look()
