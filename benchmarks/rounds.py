"""What a lead waits for while running a very large round, and what one key press costs the services."""

import time
from collections.abc import Callable
from functools import partial

from benchmarks.workloads import Shape, answers_file, load, ratings_file, verdict, workspace
from reviewkit.domain.samples import Design
from reviewkit.services import adjudication, approvals, people, reassignment, reviewer_report, reviews, rounds
from reviewkit.services.context import Context, audit
from tests.factories import op, queue_of

SHAPE = Shape(answers=100_000, words=40, reviewers=200)
TARGET_SECONDS, TARGET_SAVE_MS = 5, 2.5
PRESSES = 300


def timed(ctx: Context, name: str, work: Callable[[], object]) -> None:
    with ctx.db.write() as conn:  # so that nothing is answered from memory
        audit(conn, ctx, "benchmark", name)
    started = time.process_time()
    work()
    spent = time.process_time() - started
    print(f"{name}: {spent:.2f} s of CPU, {verdict(spent < TARGET_SECONDS)}", flush=True)


def key_press_ms(ctx: Context, round_: rounds.Round) -> float:
    queue = queue_of(ctx, round_)
    [criterion], cards = reviews.form(ctx, queue).criteria, reviews.window(ctx, queue).cards
    started = time.process_time()
    for place in range(PRESSES):
        ops, have = [op(cards[place], criterion, 3)], {card.id for card in cards}
        _, window = reviews.exchange(ctx, queue, ops, cards[place + 1].position, have)
        cards += [card for card in window.cards if card.item]
    return (time.process_time() - started) / PRESSES * 1000


def main() -> None:
    with workspace() as ctx:
        load(ctx, "answers.jsonl", answers_file(SHAPE))
        dataset_id = load(ctx, "ratings.csv", ratings_file(SHAPE))
        [rated] = rounds.list_rounds(ctx)
        print(
            f"{SHAPE.answers:,} answers with up to 5 ratings each, {SHAPE.reviewers} reviewers; "
            f"target {TARGET_SECONDS} s"
        )
        timed(ctx, "Reviewers", partial(reviewer_report.reviewers, ctx, rated.id))
        timed(ctx, "Disagreements", partial(reviewer_report.disagreements, ctx, rated.id))
        timed(ctx, "Count the disputes", partial(adjudication.docket, ctx, rated.id))
        timed(ctx, "Take disputes", partial(adjudication.take, ctx, rated.id))
        timed(ctx, "The owner's review", partial(approvals.review, ctx, rated.rubric_version_id))

        team = [ctx.person_id, *(people.add_reviewer(ctx, f"Simulated {n}").id for n in range(199))]
        plan = rounds.Plan(rated.rubric_version_id, team, 2, practice=5, gold=20)
        timed(
            ctx,
            "Start on half of them, with gold",
            partial(rounds.start, ctx, dataset_id, Design(size=SHAPE.answers // 2), plan),
        )
        started = rounds.list_rounds(ctx)[0]
        timed(ctx, "Progress", partial(rounds.progress, ctx, started.id))
        timed(ctx, "Reassign", partial(reassignment.reassign, ctx, started.id, "Simulated 0"))
        spent = key_press_ms(ctx, started)
        print(
            f"A key press: {spent:.2f} ms of CPU, {verdict(spent < TARGET_SAVE_MS)} (under {TARGET_SAVE_MS})"
        )


if __name__ == "__main__":
    main()
