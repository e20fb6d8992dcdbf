"""A workspace to explore. The policy is invented, and every reviewer and judge in it is simulated."""

from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.demo import agents, bedrock, decision, loop, pairs, results, retrieval, team
from reviewkit.demo.loop import DATASET
from reviewkit.domain.permissions import Permission
from reviewkit.services.context import Context, audit, needs


@needs(Permission.EDIT)
def load(ctx: Context) -> bool:
    """Add the demo, whole or not at all. Returns False if it is there already."""
    with ctx.db.write() as conn:
        if conn.scalar(select(t.dataset.c.id).filter_by(name=DATASET)):
            return False
        agents.build(conn, ctx)  # first, since pages open on the newest dataset and rubric
        demo = loop.build(conn, ctx)
        for part in (pairs, results, bedrock, team, decision, retrieval):
            part.extend(conn, ctx, demo)
        audit(conn, ctx, "demo.load", DATASET)
    return True
