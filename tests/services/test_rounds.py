from collections import Counter

import pytest
from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import evidence, exports, measures, reviews, rounds, samples
from tests.factories import (
    current,
    import_files,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    rate_all,
)


def members(ctx, sample_id):
    with ctx.db.read() as conn:
        return samples.member_ids(conn, sample_id)


def assignments(ctx):
    with ctx.db.read() as conn:
        return conn.execute(select(t.assignment)).all()


def test_the_seed_decides_the_draw(ctx):
    dataset_id = make_dataset(ctx, 50)
    a, b, c = (
        members(ctx, samples.draw(ctx, dataset_id, Design(size=10, seed=seed)).id) for seed in (1, 1, 2)
    )
    assert a == b != c


def test_a_stratified_sample_keeps_its_probabilities(ctx):
    dataset_id = make_dataset(ctx, 50)
    round_ = make_round(ctx, dataset_id, make_rubric(ctx), size=16, stratify_by="topic", equal_strata=True)
    rate_all(ctx, round_, lambda *_: 3)
    drawn = Counter(
        current(ctx, dataset_id)[["stratum", "inclusion_probability"]].itertuples(index=False, name=None)
    )
    assert drawn == {("rare", 8 / 10): 8, ("common", 8 / 40): 8}


def test_stratifying_by_a_judge_keeps_unscored_answers_in_the_draw(ctx):
    dataset_id, version = make_dataset(ctx, 40), make_rubric(ctx)
    scores = "item_id,metric,rater,kind,score\n" + "".join(
        f"q{n},Quality,model,judge,{1 if n < 4 else 5}\n" for n in range(30)
    )
    import_files(ctx, {"j.csv": scores}, target={"rubric_version_id": version.id})
    by = samples.judge_scores(ctx, dataset_id, "single")["model: Quality"]
    rate_all(
        ctx, make_round(ctx, dataset_id, version, size=12, stratify_by=by, equal_strata=True), lambda *_: 3
    )
    people = current(ctx, dataset_id).query("kind == 'human'")
    assert dict(zip(people["stratum"], people["inclusion_probability"], strict=True)) == {
        "1": 1,
        "5": 4 / 26,
        "(no score)": 4 / 10,
    }


def test_each_item_goes_to_the_wanted_number_of_people_in_equal_loads(ctx):
    people = [make_person(ctx, name) for name in ("r1", "r2", "r3")]
    round_ = make_round(ctx, make_dataset(ctx, 10), make_rubric(ctx), people, per_item=2)
    assert set(Counter(row.subject_id for row in assignments(ctx)).values()) == {2}
    assert sorted(rounds.progress(ctx, round_.id)["assigned"]) == [6, 7, 7]


def test_one_rating_wanted_goes_to_exactly_one_of_two_people(ctx):
    people = [make_person(ctx, name) for name in ("r1", "r2")]
    make_round(ctx, make_dataset(ctx, 6), make_rubric(ctx), people)
    seen = [{card.item.prompt for card in reviews.window(p, reviews.queues(p)[0]).cards} for p in people]
    assert (len(seen[0] | seen[1]), seen[0] & seen[1]) == (6, set())


def test_an_impossible_round_leaves_no_sample_behind(ctx):
    dataset_id = make_dataset(ctx)
    with pytest.raises(ReviewkitError, match="number of reviewers"):
        make_round(ctx, dataset_id, make_rubric(ctx), per_item=2)
    assert samples.list_samples(ctx, dataset_id) == []


def test_pairs_are_shown_in_a_balanced_order(ctx):
    make_round(ctx, make_dataset(ctx, 10, ["beta", "alpha"]), make_rubric(ctx, PREFERENCE), mode="pair")
    assert Counter(row.shown for row in assignments(ctx)) == {"AB": 5, "BA": 5}


def test_one_system_makes_no_pair(ctx):
    with pytest.raises(ReviewkitError, match="only “alpha”"):
        make_round(ctx, make_dataset(ctx), make_rubric(ctx, PREFERENCE), mode="pair")


def test_a_sealed_sample_shares_no_question_with_open_ones_before_or_after(ctx):
    dataset_id, version = make_dataset(ctx, 40, ["alpha", "beta"]), make_rubric(ctx)
    unrated = samples.draw(ctx, dataset_id, Design())
    drawn = [
        make_round(ctx, dataset_id, version, size=15, sealed=sealed, seed=n)
        for n, sealed in enumerate([False, True, False])
    ]
    before, sealed, after = (
        {card.item.prompt for card in reviews.window(ctx, q).cards} for q in reviews.queues(ctx)[::-1]
    )
    assert len(sealed) >= 8 and not sealed & (before | after)
    assert drawn[1].sealed
    with pytest.raises(ReviewkitError, match="sealed sample"):
        rounds.start(ctx, dataset_id, unrated.id, rounds.Plan(version.id, [ctx.person_id]))


def test_a_sealed_samples_ratings_are_neither_shown_nor_exported(ctx):
    dataset_id = make_dataset(ctx, 8)
    round_ = make_round(ctx, dataset_id, make_rubric(ctx), size=4, sealed=True)
    rate_all(ctx, round_, lambda *_: 3)
    selection = evidence.Selection(dataset_id, measures.find(ctx, dataset_id, "Quality"), (round_.sample_id,))
    for read in (
        lambda: evidence.ratings(ctx, selection),
        lambda: evidence.cases(ctx, selection, members(ctx, round_.sample_id)),
        lambda: exports.ratings_file(ctx, dataset_id, "csv", sample_id=round_.sample_id),
    ):
        with pytest.raises(Forbidden, match="sealed"):
            read()
    assert b"human" not in exports.ratings_file(ctx, dataset_id, "csv")


def test_pooled_samples_lose_their_probabilities(ctx):
    dataset_id, version = make_dataset(ctx, 20), make_rubric(ctx)
    started = [make_round(ctx, dataset_id, version, size=size, seed=size) for size in (4, 6)]
    for round_ in started:
        rate_all(ctx, round_, lambda *_: 3)
    assert len(current(ctx, dataset_id)) == 6
    both = evidence.Selection(
        dataset_id, measures.find(ctx, dataset_id, "Quality"), tuple(r.sample_id for r in started)
    )
    assert evidence.ratings(ctx, both)["inclusion_probability"].isna().all()
