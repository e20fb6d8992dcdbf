"""Storing what a file holds. An import is all or nothing, and repeating it changes nothing."""

import uuid
from dataclasses import dataclass, replace

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.formats.batch import Batch, ReadOptions
from reviewkit.services.context import Context, add, audit, needs
from reviewkit.services.imports.criteria import criteria_on_offer
from reviewkit.services.imports.items import store_items
from reviewkit.services.imports.ratings import store_ratings
from reviewkit.services.imports.target import Target

__all__ = ["Imported", "Target", "ensure_dataset", "store", "with_known_scales"]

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
def with_known_scales(ctx: Context, options: ReadOptions, target: Target) -> ReadOptions:
    """Options that read scores through the scales that the target already has, unless the user gave one."""
    with ctx.db.read() as conn:
        known = {each.criterion.name: each.criterion.scale for each in criteria_on_offer(conn, target)}
    return options if options.scale else replace(options, scales={**known, **options.scales})


@needs(Permission.EDIT)
def store(ctx: Context, batch: Batch, target: Target) -> Imported:
    """Add the batch to the target's dataset, which is created if it is new."""
    batch.check()
    if not 0 < len(target.name) <= MAX_NAME:
        raise ReviewkitError(f"Give the dataset a name of up to {MAX_NAME} characters.")
    with ctx.db.write() as conn:
        dataset_id = ensure_dataset(conn, target.name)
        vouched = _vouched(conn, dataset_id)
        items, answers = store_items(conn, dataset_id, batch.items)
        ratings = store_ratings(conn, ctx, dataset_id, batch, target)
        if items or answers or ratings or _vouched(conn, dataset_id) != vouched:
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


def ensure_dataset(conn: Connection, name: str) -> int:
    """Its id, locked against other imports."""
    existing = select(t.dataset.c.id).filter_by(name=name).with_for_update(key_share=True)
    return conn.scalar(existing) or add(conn, t.dataset, name=name, content_tag=uuid.uuid4().hex)


def _vouched(conn: Connection, dataset_id: int) -> list[bool]:
    """Whether the imported ratings count as a random sample, which a repeated import can change."""
    designs = select(t.sample.c.design).filter_by(dataset_id=dataset_id, method="imported")
    return [bool(design.get("random_sample")) for design in conn.scalars(designs.order_by(t.sample.c.id))]
