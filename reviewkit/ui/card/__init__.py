"""The rating card.

Its script shows prefetched items at once, and resends each key press until it is saved.
"""

from pathlib import Path
from typing import Any

import streamlit as st

from reviewkit.db.database import Unavailable
from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion
from reviewkit.formats.item_html import item_html
from reviewkit.services import reviews
from reviewkit.services.keypresses import Receipt
from reviewkit.services.reviews import Card, Form, Queue, Window
from reviewkit.ui.session import context
from reviewkit.ui.widgets import attempt

_FOLDER = Path(__file__).parent
_PAIR_LABELS = {
    2: "Left is much better",
    1: "Left is better",
    0: "Tie",
    -1: "Right is better",
    -2: "Right is much better",
}
_DIGITS = "1234567890"


def rating_card(queue: Queue | None) -> None:
    """With no queue it shows nothing, but still delivers ratings that an earlier tab left unsent."""
    component = st.components.v2.component(
        "rating_card",
        html=(_FOLDER / "card.html").read_text("utf-8"),
        css=(_FOLDER.parent / "item.css").read_text("utf-8") + (_FOLDER / "card.css").read_text("utf-8"),
        js=(_FOLDER / "card.js").read_text("utf-8"),
    )
    form = reviews.form(context(), queue)
    key = f"card-{queue.round_id}-{queue.purpose}" if queue else "card"
    fixed = {
        "outbox": form.outbox,
        "instructions": form.instructions,
        "criteria": _criteria(form),
        "pair": queue and queue.mode == "pair",
    }

    @st.fragment
    def exchange() -> None:
        sent = st.session_state.get(key, {}).get("sync") or {}
        with attempt():
            # In a list, or Streamlit would search each of its values for a table.
            component(key=key, data=[fixed | _reply(queue, form, sent)], on_sync_change=lambda: None)

    exchange()


def _reply(queue: Queue | None, form: Form, sent: dict[str, Any]) -> dict[str, Any]:
    ctx = context()
    try:
        ops, have = sent.get("ops", ()), set(sent.get("have", ()))
        if queue:
            receipt, window = reviews.exchange(ctx, queue, ops, sent.get("position"), have)
        else:
            receipt, window = reviews.submit(ctx, ops), Window([], 0, 0, [])
    except Unavailable as error:
        # The card stays, with its outbox, and tries again.
        nothing: dict[str, Any] = {"cards": [], "finished": [], **vars(Receipt())}
        return {"sync": sent.get("number"), "trouble": str(error), **nothing}
    cards = [_card(card, form) for card in window.cards]
    return {
        "sync": sent.get("number"),
        "cards": cards,
        "done": window.done,
        "total": window.total,
        "finished": window.finished,
        **vars(receipt),
    }


def _card(card: Card, form: Form) -> dict[str, Any]:
    return {
        "id": card.id,
        "position": card.position,
        "note": card.note,
        "ratings": {str(key): {"outcome": r.outcome, "value": r.value} for key, r in card.ratings.items()},
        "html": card.item and item_html(card.item, form.evidence),
        "practice": card.practice,
        "asked": None if card.practice else list(card.earlier) or None,
        "said": (_feedback if card.practice else _dispute)(card, form),
    }


def _dispute(card: Card, form: Form) -> dict[str, str]:
    return {
        str(each.id): sides(each.criterion, card.earlier[each.id])
        for each in form.criteria
        if each.id in card.earlier
    }


def _feedback(card: Card, form: Form) -> dict[str, str]:
    feedback = {}
    for each in form.criteria:
        for right in card.earlier.get(each.id, ()):
            same = card.ratings[each.id].value == right.value
            opening = "✓ The experts agree" if same else "✗ The experts chose"
            feedback[str(each.id)] = f"{opening}: {_said(each.criterion, right)}"
    return feedback


def sides(criterion: Criterion, ratings: list[Rating]) -> str:
    return "\n• ".join(["The reviewers said:", *(_said(criterion, each) for each in ratings)])


def _said(criterion: Criterion, rating: Rating) -> str:
    """A rating in the words of its button, with its note."""
    labels = {level["value"]: level["label"] for level in levels(criterion)}
    return labels.get(rating.value, "Not applicable") + (f" – {rating.note}" if rating.note else "")


def _criteria(form: Form) -> list[dict[str, Any]]:
    return [
        {
            "id": each.id,
            "name": each.criterion.name,
            "guidance": each.criterion.guidance,
            "levels": levels(each.criterion),
        }
        for each in form.criteria
    ]


def levels(criterion: Criterion) -> list[dict[str, Any]]:
    """The buttons of a criterion, with their keys: a level's own digit where it has one, else its place."""
    shown = criterion.scale.levels
    labels = [level.label for level in shown]
    if criterion.mode == "pair":
        shown = shown[::-1]
        labels = [_PAIR_LABELS[int(level.value)] for level in shown]
    if all(label.isdigit() for label in labels):
        keys = [
            label if len(label) == 1 else "0" if label == "10" and "0" not in labels else ""
            for label in labels
        ]
    else:
        keys = [_DIGITS[place : place + 1] for place in range(len(labels))]
    buttons = [
        {
            "outcome": "scored",
            "value": level.value,
            "label": label,
            "description": level.description,
            "key": key,
        }
        for level, label, key in zip(shown, labels, keys, strict=True)
    ]
    if criterion.allow_not_applicable:
        buttons.append(
            {
                "outcome": "not_applicable",
                "value": None,
                "label": "Not applicable",
                "description": "",
                "key": "x",
            }
        )
    return buttons
