"""Storing what a file holds. An import is all or nothing, and repeating it changes nothing."""

import uuid
from dataclasses import dataclass

from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.scale import Scale
from reviewkit.formats.batch import Batch
from reviewkit.services.context import Context, add, audit, needs
from reviewkit.services.imports.criteria import criteria_on_offer
from reviewkit.services.imports.items import store_items
from reviewkit.services.imports.ratings import store_ratings
from reviewkit.services.imports.target import Target

__all__ = ["Imported", "Target", "known_scales", "store"]

MAX_NAME = 200


@dataclass(frozen=True)
class Imported:
    """What was new."""

    dataset_id: int
    items: int
    answers: int
    ratings: int

    def __str__(self) -> str:
        counts = {"question": self.items, "answer": self.answers, "rating": self.ratings}
        added = [f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n]
        return (
            f"Imported {', '.join(added)}."
            if added
            else "Nothing was new: the dataset already has all of it."
        )


@needs(Permission.EDIT)
def known_scales(ctx: Context, target: Target) -> dict[str, Scale]:
    """The scales through which a file bound for this target should be read."""
    with ctx.db.read() as conn:
        return {each.criterion.name: each.criterion.scale for each in criteria_on_offer(conn, target)}


@needs(Permission.EDIT)
def store(ctx: Context, batch: Batch, target: Target) -> Imported:
    """Add the batch to the target's dataset, which is created if it is new."""
    batch.check()
    if not 0 < len(target.name) <= MAX_NAME:
        raise ReviewkitError(f"Give the dataset a name of up to {MAX_NAME} characters.")
    with ctx.db.write() as conn:
        existing = select(t.dataset.c.id).filter_by(name=target.name).with_for_update(key_share=True)
        dataset_id = conn.scalar(existing) or add(
            conn, t.dataset, name=target.name, content_tag=uuid.uuid4().hex
        )
        items, answers = store_items(conn, dataset_id, batch.items)
        ratings = store_ratings(conn, ctx, dataset_id, batch, target)
        if items or answers or ratings:
            files = [source.name for source in batch.sources]
            audit(
                conn,
                ctx,
                "dataset.import",
                target.name,
                files=files,
                items=items,
                answers=answers,
                ratings=ratings,
            )
    return Imported(dataset_id, items, answers, ratings)
