import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.samples import Design
from reviewkit.services import runs, samples
from tests.factories import current, make_dataset, make_rubric
from tests.fakes.judges import FakeChat, make_judge, run_judge, section, verdict


def test_a_run_can_leave_out_what_is_scored_and_still_repeats_what_failed(ctx, monkeypatch):
    dataset_id, version = make_dataset(ctx, 10), make_rubric(ctx)
    few, everything = (samples.draw(ctx, dataset_id, Design(size=size)).id for size in (4, None))
    asked = []

    def reply(prompt):
        asked.append(section(prompt, "question"))
        return verdict(3) if len(asked) > 1 else "I cannot assess this."

    with FakeChat(reply) as fake:
        judge = make_judge(ctx, fake, monkeypatch)
        first = run_judge(ctx, judge, dataset_id, version, sample_id=few, concurrency=1)
        assert runs.estimate(ctx, first.plan.changed(sample_id=everything, only_new=True)).calls == 7
        run_judge(ctx, judge, dataset_id, version, sample_id=everything, only_new=True)
        assert len(asked) == 11 and asked.count(asked[0]) == 2
        assert current(ctx, dataset_id)["value"].tolist() == [3] * 10
        with pytest.raises(ReviewkitError, match="already scored"):
            run_judge(ctx, judge, dataset_id, version, sample_id=everything, only_new=True)
