from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import reviews, rounds
from tests.factories import (
    QUALITY,
    SAFE,
    current,
    history,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    op,
    queue_of,
    rate_all,
)


@pytest.fixture
def desk(ctx):
    """A round of three items on two criteria: the round, its first card, and the criteria."""
    version = make_rubric(ctx, QUALITY, SAFE)
    round_ = make_round(ctx, make_dataset(ctx, 3), version)
    return round_, reviews.window(ctx, queue_of(ctx, round_)).cards[0], *version.criteria


def test_a_correction_counts_once_and_both_are_kept(ctx, desk):
    round_, card, quality, _ = desk
    reviews.submit(ctx, [op(card, quality, 2), op(card, quality, 4)])
    window = reviews.window(ctx, queue_of(ctx, round_))
    assert (window.cards[0].ratings[quality.id].value, window.done) == (4, 0)
    assert history(ctx) == [2, 4]


def test_an_item_is_done_when_every_criterion_has_an_outcome(ctx, desk):
    round_, card, quality, safe = desk
    note = {"id": "note-0001", "card": card.id, "note": "=1+1"}
    reviews.submit(ctx, [op(card, quality, 5), note, op(card, safe, outcome="skipped")])
    assert queue_of(ctx, round_).done == 1
    assert current(ctx, round_.dataset_id)[["value", "note"]].values.tolist() == [[5, "=1+1"]]
    assert current(ctx, round_.dataset_id, "Safe")["outcome"].tolist() == ["skipped"]


def test_sending_the_outbox_again_from_several_tabs_doubles_nothing(ctx, desk):
    _, card, quality, _ = desk
    ops = [op(card, quality, 2), op(card, quality, 4)]
    with ThreadPoolExecutor(4) as tabs:
        receipts = list(tabs.map(lambda _: reviews.submit(ctx, ops), range(8)))
    assert all(receipt.saved == [each["id"] for each in ops] for receipt in receipts)
    assert history(ctx) == [2, 4]


def test_a_key_pressed_long_ago_does_not_undo_a_later_correction(ctx, desk):
    _, card, quality, _ = desk
    reviews.submit(ctx, [op(card, quality, 4)])
    assert "later rating stands" in str(reviews.submit(ctx, [op(card, quality, 2, age=3600)]).rejected)
    assert history(ctx) == [4]


@pytest.mark.parametrize(
    "fault",
    [
        {"value": 6},
        {"value": None},
        {"criterion": 999},
        {"card": 999},
        {"outcome": "not_applicable", "value": None},
        {"outcome": "failed"},
    ],
)
def test_a_bad_op_is_rejected_and_spoils_no_other(ctx, desk, fault):
    _, card, quality, safe = desk
    bad, good = op(card, quality, 3) | fault, op(card, safe, 1)
    receipt = reviews.submit(ctx, [bad, good])
    assert (list(receipt.rejected), receipt.saved, history(ctx)) == ([bad["id"]], [good["id"]], [1])


def test_nobody_reads_or_rates_a_colleagues_card(ctx, desk):
    round_, card, quality, _ = desk
    other = make_person(ctx, "other")
    assert reviews.submit(other, [op(card, quality, 3)]).rejected
    assert reviews.window(other, queue_of(ctx, round_)).cards == []
    assert history(ctx) == []


def test_the_second_reviewer_rates_blind_and_both_ratings_are_kept(ctx):
    first, second = make_person(ctx, "r1"), make_person(ctx, "r2")
    round_ = make_round(
        ctx, make_dataset(ctx, 1, ["secret-system"]), make_rubric(ctx), [first, second], per_item=2
    )
    rate_all(first, round_, lambda *_: 5)
    [card] = reviews.window(second, queue_of(second, round_)).cards
    assert card.ratings == {} and "secret-system" not in repr(card) and "rare" not in repr(card)
    rate_all(second, round_, lambda *_: 2)
    assert sorted(current(ctx, round_.dataset_id)["value"]) == [2, 5]


def test_a_pairs_winner_is_stored_as_the_answer_not_the_side(ctx):
    round_ = make_round(
        ctx, make_dataset(ctx, 6, ["alpha", "beta"]), make_rubric(ctx, PREFERENCE), mode="pair"
    )
    rate_all(ctx, round_, lambda item, _: 1 if item.responses[0].text.endswith("..") else -1)  # always beta
    stored = current(ctx, round_.dataset_id, "Preference")
    assert (set(stored["order"]), set(stored["system_b"]), set(stored["value"])) == (
        {"AB", "BA"},
        {"beta"},
        {-1},
    )


def test_a_rating_on_its_way_when_the_round_closes_is_kept(ctx, desk):
    round_, card, quality, _ = desk
    rounds.set_closed(ctx, round_.id, True)
    assert reviews.queues(ctx) == []
    assert reviews.submit(ctx, [op(card, quality, 3)]).saved


def test_what_an_old_tab_left_unsent_replaces_no_newer_note_or_rating(ctx, desk):
    round_, card, quality, _ = desk
    reviews.submit(ctx, [{"id": "note-0002", "card": card.id, "note": "new"}, op(card, quality, 5)])
    old = [{"id": "note-0001", "card": card.id, "note": "old", "age": 45}, op(card, quality, 1, age=45)]
    assert len(reviews.submit(ctx, old).rejected) == 2
    assert (reviews.window(ctx, queue_of(ctx, round_)).cards[0].note, history(ctx)) == ("new", [5])
