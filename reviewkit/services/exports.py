"""A dataset's items and ratings as files that import again unchanged."""

from itertools import chain

import pandas as pd
from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.db.bulk import batches
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Mode
from reviewkit.formats import export
from reviewkit.services import datasets, evidence, measures
from reviewkit.services.context import Context, needs


@needs(Permission.READ)
def items_file(ctx: Context, dataset_id: int, kind: export.Kind) -> bytes:
    with ctx.db.read() as conn:
        ids = conn.scalars(select(t.item.c.id).filter_by(dataset_id=dataset_id).order_by(t.item.c.id)).all()
        # A few at a time, or the database would sort the text of them all.
        pieces = (datasets.load_items(conn, t.item.c.id.in_(some)) for some in batches(ids, 2_000))
        return export.items_file(chain.from_iterable(pieces), kind)


@needs(Permission.READ)
def ratings_file(
    ctx: Context, dataset_id: int, kind: export.Kind, mode: Mode = "single", sample_id: int | None = None
) -> bytes:
    """Every current rating but people's on sealed samples, or only one sample's with its probabilities."""
    rated = measures.list_measures(ctx, dataset_id, mode)
    if not rated:
        raise ReviewkitError(
            f"This dataset has no {'verdicts on pairs' if mode == 'pair' else 'ratings'} yet."
        )
    samples = {sample.id for measure in rated for sample in evidence.rated_samples(ctx, dataset_id, measure)}
    chosen = (sample_id,) if sample_id else tuple(samples)
    table = pd.concat(
        [
            evidence.ratings(ctx, evidence.Selection(dataset_id, measure, chosen), notes=True)
            for measure in rated
        ],
        ignore_index=True,
    )
    write = export.verdicts_file if mode == "pair" else export.ratings_file
    return write(table, {measure.name: measure.criterion.scale for measure in rated}, kind)
