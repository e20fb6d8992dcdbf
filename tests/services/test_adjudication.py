from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewkit.domain.errors import Forbidden
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import adjudication, calibration, people, reviewer_report, reviews, rounds
from reviewkit.stats.consensus import consensus
from tests.factories import (
    QUALITY,
    SAFE,
    answer_rows,
    current,
    import_files,
    jsonl,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    op,
    queue_of,
    rate_all,
    selection_of,
)
from tests.team import make_team


def disagree(ctx, pair, count=3, **design):
    """A round in which the two differ on every item's Quality, and agree on Safe."""
    version = make_rubric(ctx, QUALITY, SAFE)
    round_ = make_round(ctx, make_dataset(ctx, count), version, pair, per_item=2, **design)
    for person, quality in zip(pair, (5, 2), strict=True):
        rate_all(person, round_, lambda _, criterion, value=quality: value if criterion == QUALITY else 1)
    return round_, *version.criteria


def cards(lead, round_):
    return reviews.window(lead, queue_of(lead, round_, "adjudicate")).cards


@pytest.fixture
def pair(ctx):
    return [make_person(ctx, "secret-one"), make_person(ctx, "secret-two")]


def test_a_ruling_is_asked_only_where_they_differ_and_becomes_the_reference(ctx, pair):
    round_, quality, safe = disagree(ctx, pair)
    first = reviews.window(pair[1], queue_of(pair[1], round_), 1).cards[0]
    reviews.submit(pair[1], [{"id": "note-0001", "card": first.id, "note": "Wrong figure."}])
    selection = selection_of(ctx, round_.dataset_id, "Quality")
    before = calibration.calibrate(ctx, selection).agreement.humans
    rounds.set_closed(ctx, round_.id, True)

    assert adjudication.take(ctx, round_.id) == 3
    held = cards(ctx, round_)
    [noted] = [card for card in held if card.item == first.item]
    assert {key: [(r.value, r.note) for r in said] for key, said in noted.earlier.items()} == {
        quality.id: [(2, "Wrong figure."), (5, "")]
    }
    assert "secret" not in repr(held)
    assert reviews.submit(ctx, [op(noted, safe, 0)]).rejected
    assert not reviews.submit(ctx, [op(card, quality, 4) for card in held]).rejected

    assert queue_of(ctx, round_, "adjudicate").done == 3
    assert consensus(current(ctx, round_.dataset_id), QUALITY.scale)["value"].tolist() == [4, 4, 4]
    after = calibration.calibrate(ctx, selection).agreement.humans
    assert (after.alpha, after.adjudicated) == (before.alpha, 3)
    assert adjudication.take(ctx, round_.id) == 0


def test_each_dispute_goes_to_one_of_several_leads_who_ask_at_once(ctx, pair):
    round_, *_ = disagree(ctx, pair, 5)
    leads = [make_person(ctx, f"lead {n}", "lead") for n in range(4)]
    with ThreadPoolExecutor(4) as tabs:
        assert sorted(tabs.map(lambda lead: adjudication.take(lead, round_.id, 2), leads)) == [0, 1, 2, 2]
    assert len(adjudication.docket(ctx, round_.id).with_others) == 5
    assert adjudication.take(ctx, round_.id, over=True) == 5
    assert not any(reviews.queues(lead) for lead in leads)


def test_in_a_team_a_lead_leaves_what_they_reviewed_to_another_if_there_is_one(ctx, pair):
    make_team(ctx)
    lead = make_person(ctx, "lead", "lead")
    round_, quality, _ = disagree(ctx, [lead, pair[0]])
    assert len(adjudication.docket(lead, round_.id).free) == 3
    other = make_person(ctx, "other", "lead")
    assert (adjudication.take(lead, round_.id), adjudication.take(other, round_.id)) == (0, 3)
    reviews.submit(other, [op(cards(other, round_)[0], quality, outcome="skipped")])
    assert adjudication.take(lead, round_.id) == 1


def test_a_skipped_dispute_can_be_taken_up_again(ctx, pair):
    round_, quality, _ = disagree(ctx, pair, 1)
    adjudication.take(ctx, round_.id)
    reviews.submit(ctx, [op(cards(ctx, round_)[0], quality, outcome="skipped")])
    assert adjudication.take(ctx, round_.id) == 1
    [card] = cards(ctx, round_)
    assert card.ratings == {} and reviews.submit(ctx, [op(card, quality, 2)]).saved
    assert adjudication.docket(ctx, round_.id) == adjudication.Docket(*[[]] * 6)


def test_a_lead_sees_no_colleagues_rating_of_an_item_that_they_have_yet_to_rate(ctx, pair):
    round_ = make_round(ctx, make_dataset(ctx, 1), make_rubric(ctx), [ctx, *pair], per_item=3)
    rate_all(pair[0], round_, lambda *_: 1)
    rate_all(pair[1], round_, lambda *_: 5)
    [subject] = adjudication.docket(ctx, round_.id).awaiting_reviews
    [found] = reviewer_report.disagreements(ctx, round_.id)
    assert adjudication.take(ctx, round_.id) == 0 and found.splits[0].subject_ids == []
    assert adjudication.disputes(ctx, round_.id, found.criterion_id, [subject]) == []


def test_a_lead_who_loses_the_role_loses_sight_of_their_disputes(ctx, pair):
    round_, *_ = disagree(ctx, pair)
    lead = make_person(ctx, "lead", "lead")
    adjudication.take(lead, round_.id)
    queue = queue_of(lead, round_, "adjudicate")
    people.edit(ctx, lead.person_id, roles=["reviewer"])
    assert reviews.queues(lead) == []
    with pytest.raises(Forbidden):
        reviews.exchange(lead, queue, [], None, ())


def test_a_sealed_sample_has_no_disputes_to_see_or_take(ctx, pair):
    round_, *_ = disagree(ctx, pair, size=2, sealed=True)
    for use_case, *more in (
        (adjudication.docket,),
        (adjudication.take,),
        (adjudication.disputes, 1, [1, 2, 3]),
    ):
        with pytest.raises(Forbidden, match="sealed"):
            use_case(ctx, round_.id, *more)


def test_a_pairs_sides_and_ruling_follow_the_order_shown(ctx, pair):
    def beta(item, _=None):
        return 1 if item.responses[0].text.endswith("..") else -1

    version = make_rubric(ctx, PREFERENCE)
    [preference] = version.criteria
    round_ = make_round(ctx, make_dataset(ctx, 4, ["alpha", "beta"]), version, pair, 2, mode="pair")
    rate_all(pair[0], round_, beta)
    rate_all(pair[1], round_, lambda *_: 0)
    adjudication.take(ctx, round_.id)
    held = cards(ctx, round_)
    assert {beta(card.item) for card in held} == {1, -1}
    assert all({r.value for r in card.earlier[preference.id]} == {0, beta(card.item)} for card in held)
    reviews.submit(ctx, [op(card, preference, beta(card.item)) for card in held])
    assert current(ctx, round_.dataset_id, "Preference").query("adjudicator")["value"].tolist() == [-1] * 4


def test_imported_disputes_are_adjudicated_where_they_have_text(ctx):
    scores = "item_id,system,metric,rater,kind,score\n" + "".join(
        f"q{n},alpha,ok,{rater},human,{value}\n" for n in range(3) for rater, value in (("a", 0), ("b", 1))
    )
    import_files(ctx, {"r.csv": scores})
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(answer_rows(2))}).dataset_id
    [round_] = rounds.list_rounds(ctx, dataset_id)
    assert (len(adjudication.docket(ctx, round_.id).without_text), adjudication.take(ctx, round_.id)) == (
        1,
        2,
    )
    [criterion] = reviews.form(ctx, queue_of(ctx, round_, "adjudicate")).criteria
    reviews.submit(ctx, [op(card, criterion, 1) for card in cards(ctx, round_)])
    assert reviewer_report.disagreements(ctx, round_.id)[0].adjudicated == 2
