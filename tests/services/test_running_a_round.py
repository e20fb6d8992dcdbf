"""Reassigning, practice and gold items, and the figures for each reviewer."""

from collections import Counter
from io import BytesIO

import pandas as pd
import pytest
from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import evidence, measures, reviewer_report, reviews, rounds, workbooks
from reviewkit.services.reassignment import Reassigned, reassign
from tests.factories import (
    current,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    op,
    queue_of,
    rate_all,
)


def number(item):
    return int(item.prompt.split()[1].rstrip("?"))


def truth(item, _=None):
    return 1 + number(item) % 5


def cards(person, round_):
    return reviews.window(person, queue_of(person, round_)).cards


def assignments(ctx, round_):
    with ctx.db.read() as conn:
        return conn.execute(select(t.assignment).filter_by(round_id=round_.id).order_by("id")).all()


@pytest.fixture
def trio(ctx):
    return [make_person(ctx, name) for name in ("r1", "r2", "r3")]


def test_an_absent_reviewers_items_go_to_people_who_do_not_have_them(ctx, trio):
    version = make_rubric(ctx)
    round_ = make_round(ctx, make_dataset(ctx, 9), version, trio, per_item=2)
    reviews.submit(trio[0], [op(cards(trio[0], round_)[0], version.criteria[0], 3)])
    assert reassign(ctx, round_.id, "r1") == Reassigned(moved=5, stuck=0)
    assert reassign(ctx, round_.id, "r1") == Reassigned(0, 0)
    assert queue_of(trio[0], round_).total == 1
    for person in trio[1:]:
        rate_all(person, round_, truth)
    assert set(current(ctx, round_.dataset_id)["item_id"].value_counts()) == {2}
    assert [(each.assigned, each.done) for each in rounds.list_rounds(ctx)] == [(18, 18)]


def test_items_that_everyone_has_stay_until_somebody_new_is_named(ctx, trio):
    round_ = make_round(ctx, make_dataset(ctx, 4), make_rubric(ctx), trio[:2], per_item=2)
    assert reassign(ctx, round_.id, "r1") == Reassigned(0, 4)
    assert reassign(ctx, round_.id, "r1", [trio[2].person_id]) == Reassigned(4, 0)
    assert reassign(ctx, round_.id, "r3", [trio[0].person_id]) == Reassigned(0, 4)
    with pytest.raises(ReviewkitError, match="not a reviewer"):
        reassign(ctx, round_.id, "nobody")


def test_a_rating_on_its_way_when_its_item_is_passed_on_stays_its_senders(ctx, trio):
    version = make_rubric(ctx)
    round_ = make_round(ctx, make_dataset(ctx, 2), version, trio[:1])
    card = cards(trio[0], round_)[0]
    reassign(ctx, round_.id, "r1", [trio[1].person_id])
    assert reviews.queues(trio[0]) == []
    assert reviews.submit(trio[0], [op(card, version.criteria[0], 2)]).saved
    stored = current(ctx, round_.dataset_id)[["rater", "item_id", "value"]].values.tolist()
    assert stored == [["r1", f"q{number(card.item)}", 2]]
    assert [card.ratings for card in cards(trio[1], round_)] == [{}, {}]


def test_a_skipped_item_is_passed_on_once_and_a_corrected_skip_never(ctx, trio):
    version = make_rubric(ctx)
    [quality] = version.criteria
    round_ = make_round(ctx, make_dataset(ctx, 4), version, trio[:2])
    one, two = cards(trio[0], round_)
    skips = [op(card, quality, outcome="skipped") for card in (one, two)]
    reviews.submit(trio[0], [*skips, op(two, quality, 4)])
    assert rounds.progress(ctx, round_.id)["skipped"].tolist() == [1, 0]
    assert [reassign(ctx, round_.id, None).moved for _ in range(2)] == [1, 0]
    assert cards(trio[1], round_)[-1].item == one.item


def test_only_cards_that_the_browser_lacks_or_had_refused_are_sent(ctx):
    version = make_rubric(ctx)
    queue = queue_of(ctx, make_round(ctx, make_dataset(ctx, 90), version))
    held, batches = reviews.window(ctx, queue).cards, []
    for place in range(89):
        ops, have = [op(held[place], version.criteria[0], 3)], {card.id for card in held}
        _, window = reviews.exchange(ctx, queue, ops, held[place + 1].position, have)
        held += window.cards
        batches += [len(window.cards)] * bool(window.cards)
        assert held[place].id in window.finished and len(held) - place > min(25, 89 - place)
    assert (batches, len(held)) == ([16, 16, 16, 2], 90)
    _, window = reviews.exchange(ctx, queue, [op(held[-1], version.criteria[0], 9)], 90, have)
    assert [(card.id, card.item) for card in window.cards] == [(held[-1].id, None)]


@pytest.fixture
def settled(ctx, trio):
    """An earlier round of 12 items, in which r1 and r2 agree on all but those whose number divides by 4."""
    version = make_rubric(ctx)
    earlier = make_round(ctx, make_dataset(ctx, 200), version, trio[:2], per_item=2, size=12)
    rate_all(trio[0], earlier, truth)
    rate_all(trio[1], earlier, lambda item, _: truth(item) if number(item) % 4 else truth(item) % 5 + 1)
    return earlier, version


def later_round(ctx, earlier, people, mode="single", **known):
    plan = rounds.Plan(earlier.rubric_version_id, [person.person_id for person in people], **known)
    return rounds.start(ctx, earlier.dataset_id, Design(size=8, seed=7, mode=mode), plan)


def test_a_practice_answer_arrives_only_once_the_item_is_rated(ctx, trio, settled):
    earlier, version = settled
    round_, [quality] = later_round(ctx, earlier, trio[2:], practice=2), version.criteria
    before = cards(trio[2], round_)
    assert [card.practice for card in before] == [True] * 2 + [False] * 8
    assert not any(card.earlier for card in before)
    have = {card.id for card in before}
    _, window = reviews.exchange(trio[2], queue_of(trio[2], round_), [op(before[0], quality, 1)], 1, have)
    [card] = window.cards
    assert (card.id, card.earlier[quality.id][0].value) == (before[0].id, truth(before[0].item))


def test_gold_looks_like_any_item_and_counts_only_towards_gold_accuracy(ctx, trio, settled):
    earlier, _ = settled
    people = [trio[2], make_person(ctx, "r4"), trio[0]]
    round_ = later_round(ctx, earlier, people, ratings_per_item=3, gold=4)
    for person in people:
        rate_all(person, round_, truth if person is trio[2] else lambda item, _: truth(item) % 5 + 1)
    gold = {row.id for row in assignments(ctx, round_) if row.purpose == "gold"}
    seen = sorted(reviews.window(trio[2], queue_of(trio[2], round_), at).cards[0].id for at in range(1, 13))
    assert seen == list(range(seen[0], seen[0] + 12)) and len(gold.intersection(seen)) == 4
    for at in range(1, 13):
        card = reviews.window(trio[2], queue_of(trio[2], round_), at).cards[0]
        assert (card.position, card.practice, card.earlier) == (at, False, {})
        assert card.id not in gold or number(card.item) % 4
    report = {each.reviewer: each.gold_accuracy for each in reviewer_report.reviewers(ctx, round_.id)}
    assert {name: (f.value, f.n) for name, f in report.items()} == {
        "r1": (None, 0),
        "r3": (1, 4),
        "r4": (0, 4),
    }
    measure = measures.find(ctx, round_.dataset_id, "Quality")
    counted = evidence.ratings(ctx, evidence.Selection(round_.dataset_id, measure, (round_.sample_id,)))
    assert Counter(counted["rater"]) == {"r1": 8, "r3": 8, "r4": 8}


def test_a_workbook_has_the_gold_but_no_practice(ctx, trio, settled):
    round_ = later_round(ctx, settled[0], trio[2:], practice=2, gold=3)
    sheets = pd.read_excel(BytesIO(workbooks.blank(ctx, round_.id, "r3")), sheet_name=None, engine="calamine")
    assert sum(sheet.astype(str).stack().str.match(r"Question \d").sum() for sheet in sheets.values()) == 11


@pytest.mark.parametrize("design, per_item", [({"sealed": True}, 2), ({}, 1)], ids=["sealed", "one opinion"])
def test_gold_needs_agreement_on_an_open_sample(ctx, trio, design, per_item):
    earlier = make_round(ctx, make_dataset(ctx, 60), make_rubric(ctx), trio[:2], per_item, size=10, **design)
    for person in trio[:2]:
        rate_all(person, earlier, truth)
    with pytest.raises(ReviewkitError, match="Start without them"):
        later_round(ctx, earlier, trio[2:], gold=2)
    assert len(rounds.list_rounds(ctx)) == 1


def test_a_practice_pairs_answer_follows_the_sides_shown(ctx, trio):
    def beta(item, _):
        return 1 if item.responses[0].text.endswith("..") else -1

    version = make_rubric(ctx, PREFERENCE)
    earlier = make_round(
        ctx, make_dataset(ctx, 80, ["alpha", "beta"]), version, trio[:2], 2, mode="pair", size=9
    )
    for person in trio[:2]:
        rate_all(person, earlier, beta)
    round_ = later_round(ctx, earlier, trio[2:], "pair", practice=4)
    practice = cards(trio[2], round_)[:4]
    reviews.submit(trio[2], [op(card, version.criteria[0], 0) for card in practice])
    shown = reviews.window(trio[2], queue_of(trio[2], round_), 1).cards
    answers = [(c.earlier[version.criteria[0].id][0].value, beta(c.item, None)) for c in shown if c.practice]
    assert sorted(answers) == [(-1, -1), (-1, -1), (1, 1), (1, 1)]


def test_each_reviewers_pace_leniency_and_agreement(ctx, trio):
    version = make_rubric(ctx)
    round_ = make_round(ctx, make_dataset(ctx, 3), version, trio, per_item=3)
    for person, value in zip(trio, (3, 3, 5), strict=True):
        timed = zip(cards(person, round_), (1, 2, 600), strict=True)
        reviews.submit(person, [op(card, version.criteria[0], value, seconds=s * value) for card, s in timed])
    found = reviewer_report.reviewers(ctx, round_.id)
    figures = [(each.seconds_per_item, each.agreement.value, each.leniency.value) for each in found]
    assert figures == [(6, 0.5, -1), (6, 0.5, -1), (10, 0, 2)]


def test_a_sealed_rounds_disagreements_are_only_counted(ctx, trio):
    dataset_id, version, found = make_dataset(ctx, 20), make_rubric(ctx), {}
    for sealed in (True, False):
        round_ = make_round(ctx, dataset_id, version, trio[:2], 2, size=4, sealed=sealed)
        assert reviewer_report.disagreements(ctx, round_.id)[0].compared == 0
        assert reviewer_report.reviewers(ctx, round_.id)[0].agreement.value is None
        rate_all(trio[0], round_, lambda *_: 2)
        rate_all(trio[1], round_, lambda *_: 4)
        [found[sealed]] = reviewer_report.disagreements(ctx, round_.id)
        assert (reviewer_report.reviewers(ctx, round_.id)[0].leniency.value is None) == sealed
    [split] = found[False].splits
    assert (split.answers, len(split.subject_ids)) == (("2", "4"), 4)
    assert (found[True].disputed, found[True].splits, found[True].alpha.value) == (4, [], None)
