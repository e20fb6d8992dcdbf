import streamlit as st

from reviewkit.services import adjudication, reviews, rounds
from reviewkit.ui.card import rating_card
from reviewkit.ui.pickers import next_step, pick_dataset
from reviewkit.ui.rounds.progress import pick_round
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading

HELD_BACK = {
    "with_others": "With another lead",
    "for_others": "Left for a lead who did not review them",
    "awaiting_reviews": "Waiting for a review",
    "without_text": "Imported without their text",
}

ctx = context()
title, row = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
queues = {queue.round_id: queue for queue in reviews.queues(ctx) if queue.purpose == "adjudicate"}
if not queues:  # at work, the card needs the room
    with title:
        heading(
            "Adjudicate", "Settle the items on which reviewers differ. Your ruling becomes the reference."
        )
with row:
    dataset = pick_dataset(ctx)
found = [each for each in rounds.list_rounds(ctx, dataset.id) if not each.sealed]
if not found:
    next_step("This dataset has no open round, so nothing is disputed.", "rounds", "Start a round")
with row:
    round_ = pick_round(sorted(found, key=lambda each: (each.id not in queues, each.ratings_per_item < 2)))

docket = adjudication.docket(ctx, round_.id)
with row:
    offered = min(adjudication.BATCH, len(docket.free))
    label = f"Take {offered} dispute{'s' * (offered > 1)}" + f" of {len(docket.free):,}" * (
        offered < len(docket.free)
    )
    take = offered and st.button(label, type="secondary" if docket.yours else "primary")
    over = bool(docket.with_others) and st.button("Take over from the other leads")
if take or over:
    adjudication.take(ctx, round_.id, over=over)
    st.rerun()

if held := [f"{why}: {count:,}" for key, why in HELD_BACK.items() if (count := len(getattr(docket, key)))]:
    st.caption(" · ".join(held))
if round_.id not in queues:
    st.info(
        "Take some disputes to begin. You see the reviewers’ scores and notes, but not their names."
        if offered
        else "No dispute in this round is waiting for you. Disputes need two or more ratings per item."
    )
rating_card(queues.get(round_.id))
