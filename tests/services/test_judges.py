import pytest

from reviewkit.domain.errors import Conflict, Forbidden, NotFound, ReviewkitError
from reviewkit.domain.judge import BASELINE, JudgeSpec
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import judges, run_plans, runs
from tests.factories import import_files, make_dataset, make_person, make_rubric
from tests.fakes.judges import FakeChat, Stop, make_judge, run_judge, verdict

SPEC = JudgeSpec(kind="converse", model="m", remap={"measure": {5: 4}})


def test_only_a_change_makes_a_version(ctx):
    first = judges.save(ctx, "Mine", SPEC)
    assert judges.save(ctx, " Mine ", SPEC.changed(prompt=SPEC.prompt.replace("\n", "\r\n"))) == first
    second = judges.save(ctx, "Mine", SPEC.changed(temperature=0.5))
    assert (judges.find(ctx, "Mine"), judges.find(ctx, "Mine v1")) == (second, first)
    assert [version.label for version in judges.list_versions(ctx)] == ["Mine v2", "Mine", BASELINE]
    with pytest.raises(Conflict):
        judges.save(ctx, "Mine", SPEC, new=True)
    with pytest.raises(NotFound, match="Judges: Mine"):
        judges.find(ctx, "Mine v3")
    with pytest.raises(Forbidden):
        judges.save(make_person(ctx, "owner", "owner"), "Theirs", SPEC)
    for name in ("", "Mine v2", BASELINE):
        with pytest.raises(ReviewkitError):
            judges.save(ctx, name, SPEC)


def test_an_imported_judge_can_be_neither_edited_nor_run(ctx):
    dataset_id = make_dataset(ctx, 2)
    import_files(ctx, {"r.csv": "item_id,metric,rater,kind,score\nq0,m,gpt,judge,1\nq1,m,gpt,judge,0\n"})
    imported = judges.find(ctx, "gpt")
    with pytest.raises(ReviewkitError, match="outside reviewkit"):
        judges.save(ctx, "gpt", SPEC)
    with pytest.raises(ReviewkitError, match="outside reviewkit"):
        run_judge(ctx, imported, dataset_id, make_rubric(ctx))
    assert runs.run_ids(ctx) == []


def test_a_trial_sends_the_prompt_that_was_shown(ctx, monkeypatch):
    subject = run_plans.trial_subject(ctx, make_dataset(ctx, 3, ("alpha", "beta")), "pair", "q1")
    [on] = make_rubric(ctx, PREFERENCE).criteria
    with FakeChat(lambda _: verdict("A is better")) as fake:
        spec = make_judge(ctx, fake, monkeypatch).spec
        trial = judges.try_on(ctx, spec, on, subject)
    assert trial.said == "Preference: Tie (order inconsistent)."
    assert [r.prompt for r in fake.requests] == [
        judges.prompt_for(spec, on, subject, o) for o in ("AB", "BA")
    ]
    assert "Question 1?" in fake.requests[0].prompt


def test_a_judges_model_can_be_asked_directly(ctx, monkeypatch):
    with FakeChat(str.upper) as fake:
        judge = make_judge(ctx, fake, monkeypatch)
        assert judges.complete(ctx, judge.id, "hello") == "HELLO"
        assert "response_format" not in fake.requests[0].body
        fake.script = lambda _: Stop("cut_off", "Half a")
        with pytest.raises(ReviewkitError, match="cut off"):
            judges.complete(ctx, judge.id, "hello")
