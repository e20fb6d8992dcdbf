"""Making a sample larger, so that the ratings that it already has still count."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, read_frame
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.samples import Design
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.context import Context, audit
from reviewkit.services.parts import drawable
from reviewkit.services.rounds import Plan, Round, add_round, assign, load_rounds
from reviewkit.services.samples import NO_SCORE, add_members, groups_in_use, member_ids, strata_of
from reviewkit.stats import sampling


def undrawn(conn: Connection, sample: AnyRow) -> "pd.Index[int]":
    """What remains of the population that the sample was drawn from, on its side of the seal."""
    catalogue, members = load_catalogue(conn, sample.dataset_id), member_ids(conn, sample.id)
    population = catalogue.of(sample.mode, sample.design["systems"]).loc[: sample.last_subject_id]
    population = drawable(population, sample.mode)
    groups = population["group"]
    taken = among(groups, groups_in_use(conn, sample.dataset_id, sealed=True))
    if sample.sealed:
        taken |= among(groups, groups_in_use(conn, sample.dataset_id, sealed=False))
        taken &= ~among(groups, catalogue.groups(members))
    return population.index[population["has_content"] & ~taken & ~population.index.isin(members)]


def extend_sample(conn: Connection, ctx: Context, sample: AnyRow, more: int, plan: Plan) -> Round:
    """Draw up to `more` further items, and start a round on them."""
    added = _grow(conn, sample, more)
    round_id = add_round(conn, ctx, sample.id, plan)
    assign(conn, round_id, added, plan)
    audit(conn, ctx, "sample.extend", sample.name, added=len(added))
    return load_rounds(conn, t.review_round.c.id == round_id)[0]


def _grow(conn: Connection, sample: AnyRow, more: int) -> list[int]:
    """Two random draws in turn are one larger draw, so within a stratum every probability grows alike.

    That holds while whatever left the population in between also left it at random.
    """
    query = select(*t.sample_member.c["subject_id", "stratum", "inclusion_probability"])
    members = read_frame(conn, query.filter_by(sample_id=sample.id)).set_index("subject_id")
    if (left := undrawn(conn, sample)).empty:
        raise ReviewkitError(f"Nothing is left to add to “{sample.name}”. Import more answers.")
    design = Design.model_validate(sample.design)
    strata = strata_of(conn, load_catalogue(conn, sample.dataset_id), design).astype(object)
    old, free = (strata.reindex(index).fillna(NO_SCORE).astype(str) for index in (members.index, left))
    have = members["stratum"].value_counts().sort_index()
    if (old != members["stratum"]).any() or not free.isin(have.index).all():
        raise ReviewkitError(
            f"The strata of “{sample.name}” have changed since it was drawn. Draw a new sample."
        )

    sizes = have + free.value_counts().reindex(have.index, fill_value=0)
    shares = sampling.allocate(
        np.asarray(sizes), len(members) + min(more, len(left)), equal=design.equal_strata
    )
    total = have.clip(lower=pd.Series(shares, have.index))
    shuffled = free.sample(frac=1, random_state=(design.seed + len(members)) % 2**32)
    chosen = shuffled.loc[shuffled.groupby(shuffled).cumcount() < shuffled.map(total - have)]
    chosen = chosen.sample(frac=1, random_state=design.seed)  # so that a part of the round is random too
    chances = (members.groupby("stratum")["inclusion_probability"].first() * total / have).clip(upper=1)
    new = pd.DataFrame({"stratum": chosen, "inclusion_probability": chosen.map(chances)})
    add_members(conn, sample.id, new, start=len(members))
    for stratum, chance in chances.items():
        alike = update(t.sample_member).filter_by(sample_id=sample.id, stratum=stratum)
        conn.execute(alike.values(inclusion_probability=chance))
    return chosen.index.tolist()
