"""AWS credentials expire, and are renewed in their file while reviewkit goes on running."""

from contextlib import closing

import pytest

from reviewkit.domain.runs import Plan
from reviewkit.services import runs
from reviewkit.services.bedrock import advance, submissions
from reviewkit.worker.loop import Worker
from tests import harness
from tests.factories import current, make_dataset, make_rubric
from tests.fakes.bedrock import bedrock_fixture, settled  # noqa: F401
from tests.fakes.bedrock_service import Refusal
from tests.fakes.judges import Error, FakeConverse, make_judge, verdict

EXPIRED = "The security token included in the request is expired"


def test_a_run_pauses_and_the_same_worker_finishes_it_with_new_credentials(ctx, tmp_path, monkeypatch):
    def sign_in(key):
        (tmp_path / "credentials").write_text(
            f"[default]\naws_access_key_id={key}\naws_secret_access_key=x\n"
        )

    def script(prompt):
        if len(answered) >= 4 and "Credential=old/" in fake.requests[-1].headers["authorization"]:
            return Error(403, EXPIRED, "ExpiredTokenException")
        answered.append(prompt)
        return verdict(4)

    def work():
        harness.wait_until(lambda: worker.step() or runs.get(ctx, run.id).status != "running")
        return runs.get(ctx, run.id)

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    sign_in("old")
    answered = []
    with FakeConverse(script) as fake, closing(Worker(ctx)) as worker:
        judge, rubric = make_judge(ctx, fake, monkeypatch), make_rubric(ctx)
        plan = Plan(dataset_id=make_dataset(ctx, 10), judge_version_id=judge.id, rubric_version_id=rubric.id)
        run = runs.start(ctx, plan.changed(concurrency=1))
        paused = work()
        assert (paused.status, paused.outcomes["scored"], paused.pending) == ("paused", 4, 6)
        assert "may have expired" in paused.reason and "aws sso login" in paused.reason
        sign_in("new")
        runs.resume(ctx, run.id)
        assert work().outcomes["scored"] == len(answered) == len(set(answered)) == 10


@pytest.mark.parametrize(
    ("operation", "status"), [("create_evaluation_job", "starting"), ("get_evaluation_job", "running")]
)
def test_a_bedrock_job_says_why_it_waits_and_goes_on_by_itself(ctx, bedrock, operation, status):
    dataset_id = make_dataset(ctx, 3)
    make_rubric(ctx)
    submission = bedrock.submit(ctx, dataset_id, "rag", "Quality")
    bedrock.refusals[operation] = [Refusal(EXPIRED, "ExpiredTokenException", 403)] * 100
    for _ in range(3):
        advance(ctx, force=True)
    waiting = submissions.find(ctx, submission.name)
    assert (waiting.status, "may have expired" in waiting.notes[0]) == (status, True)

    bedrock.refusals.clear()
    done = settled(ctx, submission)
    assert (done.status, done.notes, len(bedrock.jobs), len(current(ctx, dataset_id))) == ("done", [], 1, 3)
