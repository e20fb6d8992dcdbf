"""Imported ratings become a round for the people and a run for each judge, on one sample per dataset."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_frame
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.rubric import Mode
from reviewkit.formats.batch import Batch
from reviewkit.services import ledger
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, fetch
from reviewkit.services.evidence import Selection, load_rated_samples, load_ratings
from reviewkit.services.imports.criteria import Placed, place_metrics
from reviewkit.services.imports.placing import place_ratings, place_verdicts
from reviewkit.services.imports.target import Target
from reviewkit.services.measures import load_measures
from reviewkit.services.people import ensure_raters
from reviewkit.services.rounds import Plan, add_round
from reviewkit.services.samples import add_members, free_name, refuse_sealed_groups


def store_ratings(conn: Connection, ctx: Context, dataset_id: int, batch: Batch, target: Target) -> int:
    """Returns how many ratings were new."""
    count = 0
    tables: dict[Mode, pd.DataFrame] = {"single": batch.ratings.assign(order="AB"), "pair": batch.verdicts}
    for mode, table in tables.items():
        if table.empty:
            continue
        table = table.astype(dict.fromkeys(table.select_dtypes("category").columns, str))
        table = (place_verdicts if mode == "pair" else place_ratings)(conn, dataset_id, table)
        scales = {metric: batch.scales[metric] for metric in table["metric"].unique()}
        placed = place_metrics(conn, ctx, dataset_id, target, scales, mode)
        table = _unknown(conn, dataset_id, table, placed).rename(columns={"order": "shown"})
        sample_id = _sample(conn, dataset_id, mode, table[table["kind"] == "human"], target.random_sample)
        table["criterion_id"] = table["metric"].map({name: each.id for name, (_, each) in placed.items()})
        versions = table["metric"].map({name: version.id for name, (version, _) in placed.items()})
        for version_id in versions.unique().tolist():
            rows = table[versions == version_id]
            count += _store_people(conn, ctx, sample_id, version_id, rows[rows["kind"] == "human"])
            for judge, scores in rows[rows["kind"] == "judge"].groupby("rater"):
                run_id = imported_run(conn, ctx, sample_id, version_id, str(judge))
                count += (ledger.store_verdicts if mode == "pair" else ledger.store_scores)(
                    conn, run_id, scores
                )
    return count


def _unknown(
    conn: Connection, dataset_id: int, table: pd.DataFrame, placed: dict[str, Placed]
) -> pd.DataFrame:
    """The ratings that the dataset does not hold yet, in any round or run."""
    measures = {measure.id: measure for measure in load_measures(conn, dataset_id)}
    key = ["subject_id", "rater", "kind", "adjudicator", "order"]
    known = pd.Series(False, index=table.index)
    for metric, (_, criterion) in placed.items():
        if measure := measures.get(criterion.measure_id):
            samples = tuple(sample.id for sample in load_rated_samples(conn, dataset_id, measure))
            stored = load_ratings(
                conn, Selection(dataset_id, measure, samples, whole_dataset=True), notes=True
            )
            stored = stored.assign(subject_id=stored["subject"], order=stored.get("order", "AB"))
            rows = table[table["metric"] == metric]
            before = rows[key].merge(stored.drop_duplicates(key), on=key, how="left").set_axis(rows.index)
            known.loc[rows.index] = ledger.same_as(rows, before)
    return table[~known].copy()


def _sample(conn: Connection, dataset_id: int, mode: Mode, people: pd.DataFrame, random_sample: bool) -> int:
    """The dataset's sample of imported ratings, grown by the subjects that these people rated."""
    kind = {"dataset_id": dataset_id, "mode": mode, "method": "imported"}
    sample_id = conn.scalar(select(t.sample.c.id).filter_by(**kind))
    if sample_id is None:
        name = free_name(conn, dataset_id, "Imported pairs" if mode == "pair" else "Imported ratings")
        sample_id = add(conn, t.sample, name=name, design={}, population=0, **kind)
    columns = ["subject_id", "stratum", "inclusion_probability"]
    stored = read_frame(conn, select(*t.sample_member.c[*columns]).filter_by(sample_id=sample_id))
    stored = stored.astype({"subject_id": int, "inclusion_probability": float})
    _refuse_two_probabilities(pd.concat([stored, people[[*columns, "item_id"]]]))
    new = people.loc[~people["subject_id"].isin(stored["subject_id"]), columns]
    members = (
        new.sort_values("inclusion_probability")
        .drop_duplicates("subject_id")
        .set_index("subject_id")
        .sort_index()
    )
    refuse_sealed_groups(conn, dataset_id, members.index.tolist())
    add_members(conn, sample_id, members, start=len(stored))
    # The user's word covers the items that were there when they gave it.
    vouched = random_sample or (
        members.empty and fetch(conn, t.sample, sample_id).design.get("random_sample", False)
    )
    population = len(load_catalogue(conn, dataset_id).of(mode))
    conn.execute(
        update(t.sample)
        .filter_by(id=sample_id)
        .values(design={"random_sample": vouched}, population=population)
    )
    return sample_id


def _refuse_two_probabilities(members: pd.DataFrame) -> None:
    given = members.dropna(subset="inclusion_probability")
    first = given.groupby("subject_id")["inclusion_probability"].transform("first")
    if not (odd := given[~np.isclose(given["inclusion_probability"], first)]).empty:
        raise ReviewkitError(
            f"Item “{odd['item_id'].iloc[0]}” has two different inclusion probabilities. "
            "Import ratings from another draw into a dataset of their own."
        )


def _store_people(conn: Connection, ctx: Context, sample_id: int, version_id: int, rows: pd.DataFrame) -> int:
    if rows.empty:
        return 0
    own = select(t.review_round.c.id).filter_by(
        sample_id=sample_id, rubric_version_id=version_id, origin="imported"
    )
    round_id = conn.scalar(own) or add_round(
        conn, ctx, sample_id, Plan(version_id, [], name="Imported"), "imported"
    )
    person_id = rows["rater"].map(ensure_raters(conn, rows["rater"].unique()))
    purpose = np.where(rows["adjudicator"], "adjudicate", "review")
    return ledger.store_reviews(conn, round_id, rows.assign(person_id=person_id, purpose=purpose))


def imported_run(conn: Connection, ctx: Context, sample_id: int, version_id: int, judge: str) -> int:
    """The run that holds the scores of a judge that ran elsewhere."""
    versions = t.judge_version.c
    if conn.scalar(select(versions.id).where(versions.name == judge, versions.kind != "imported")):
        judge += " (imported)"
    judge_id = conn.scalar(select(versions.id).filter_by(name=judge, kind="imported")) or add(
        conn, t.judge_version, name=judge, number=1, kind="imported", definition={}, author_id=ctx.person_id
    )
    run = {"sample_id": sample_id, "rubric_version_id": version_id, "judge_version_id": judge_id}
    return conn.scalar(select(t.run.c.id).filter_by(**run)) or add(
        conn, t.run, status="done", author_id=ctx.person_id, **run
    )
