"""Frozen draws of subjects, for people to rate or a judge to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import pandas as pd
from sqlalchemy import ColumnElement, Connection, exists, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import insert_frame, read_frame
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.items import check_systems
from reviewkit.domain.judge import judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import MODES, Mode
from reviewkit.domain.samples import Design, JudgeScore
from reviewkit.services.catalogue import Catalogue, among, load_catalogue
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.parts import add_subjects, drawable
from reviewkit.services.rubrics import load_version
from reviewkit.stats import sampling

NO_SCORE = "(no score)"


@dataclass(frozen=True)
class Sample:
    id: int
    dataset_id: int
    name: str
    mode: Mode
    method: str
    sealed: bool
    population: int
    size: int


@needs(Permission.READ)
def list_samples(ctx: Context, dataset_id: int) -> list[Sample]:
    """Newest first."""
    with ctx.db.read() as conn:
        return load_samples(conn, t.sample.c.dataset_id == dataset_id)


@needs(Permission.READ)
def find(ctx: Context, dataset_id: int, name: str) -> Sample:
    samples = {sample.name: sample for sample in list_samples(ctx, dataset_id)}
    if name not in samples:
        raise NotFound(
            f"This dataset has no sample called “{name}”. Samples: {', '.join(samples) or 'none yet'}."
        )
    return samples[name]


@needs(Permission.READ)
def judge_scores(ctx: Context, dataset_id: int, mode: Mode) -> dict[str, JudgeScore]:
    """The scores that a sample can be stratified by, named `JUDGE: CRITERION`."""
    query = select(*t.judge_version.c["id", "name", "number"], t.run.c.rubric_version_id)
    query = query.select_from(t.sample.join(t.run).join(t.judge_version))
    query = query.where(
        t.sample.c.dataset_id == dataset_id, t.sample.c.mode == mode, t.run.c.purpose == "judge"
    )
    with ctx.db.read() as conn:
        return {
            f"{judge_label(row.name, row.number)}: {each.criterion.name}": JudgeScore(
                judge_version_id=row.id, criterion_id=each.id
            )
            for row in conn.execute(query.order_by(t.run.c.id)).all()
            for each in load_version(conn, row.rubric_version_id).criteria_for(mode)
        }


@needs(Permission.EDIT)
def draw(ctx: Context, dataset_id: int, design: Design, name: str = "") -> Sample:
    with ctx.db.write() as conn:
        return draw_sample(conn, ctx, dataset_id, design, name)


def draw_sample(conn: Connection, ctx: Context, dataset_id: int, design: Design, name: str = "") -> Sample:
    """A sample that people may rate: it shares no group with the other side of the seal."""
    catalogue, population = population_of(conn, dataset_id, design)
    population = population[
        ~among(population["group"], groups_in_use(conn, dataset_id, sealed=not design.sealed))
    ]
    if population.empty:
        other = "samples that people rate" if design.sealed else "sealed samples"
        raise ReviewkitError(f"Every question already belongs to {other}. Import more answers first.")
    strata = strata_of(conn, catalogue, design).reindex(population.index).astype(object).fillna(NO_SCORE)
    members = sampling.draw(strata, design.size or len(strata), design.seed, equal=design.equal_strata)
    name = name.strip() or free_name(conn, dataset_id, "Sealed sample" if design.sealed else "Sample")
    sample = store_sample(conn, dataset_id, name, design, members, population.index)
    audit(conn, ctx, "sample.draw", sample.name, size=sample.size, design=design.model_dump(mode="json"))
    return sample


def whole_dataset(conn: Connection, dataset_id: int, mode: Mode, systems: Sequence[str] = ()) -> Sample:
    """Everything, sealed groups included, for a judge: its scores use nothing up."""
    design = Design(mode=mode, systems=tuple(sorted(systems)))
    _, population = population_of(conn, dataset_id, design)
    columns = t.sample.c
    same = columns.design == design.model_dump(mode="json"), columns.population == len(population)
    newest = columns.last_subject_id == int(population.index.max())
    if earlier := load_samples(conn, columns.dataset_id == dataset_id, *same, newest):
        return earlier[0]
    members = pd.DataFrame({"stratum": "", "inclusion_probability": 1.0}, index=population.index)
    name = free_name(conn, dataset_id, f"All {MODES[mode]}")
    return store_sample(conn, dataset_id, name, design, members, population.index)


def load_samples(conn: Connection, *conditions: ColumnElement[bool]) -> list[Sample]:
    size = select(func.count()).where(t.sample_member.c.sample_id == t.sample.c.id).scalar_subquery()
    columns = t.sample.c["id", "dataset_id", "name", "mode", "method", "sealed", "population"]
    query = select(*columns, size.label("size")).where(*conditions).order_by(t.sample.c.id.desc())
    return [Sample(**row) for row in conn.execute(query).mappings()]


def member_ids(conn: Connection, sample_id: int) -> list[int]:
    """The sample's subjects, in the order in which they are rated."""
    query = select(t.sample_member.c.subject_id).filter_by(sample_id=sample_id)
    return list(conn.scalars(query.order_by(t.sample_member.c.position)))


def add_members(conn: Connection, sample_id: int, members: pd.DataFrame, start: int = 0) -> None:
    """`members` is indexed by subject id, with `stratum` and `inclusion_probability`."""
    rows = members.rename_axis("subject_id").reset_index()
    insert_frame(conn, t.sample_member, rows.assign(sample_id=sample_id, position=rows.index + start))


def groups_in_use(conn: Connection, dataset_id: int, *, sealed: bool) -> "pd.Series[str]":
    """The groups of the sealed samples, or of the open samples that people rate."""
    rated = exists().where(t.review_round.c.sample_id == t.sample.c.id)
    query = select(t.sample_member.c.subject_id).join(t.sample).where(t.sample.c.dataset_id == dataset_id)
    ids = conn.scalars(query.where(t.sample.c.sealed if sealed else ~t.sample.c.sealed & rated)).all()
    return load_catalogue(conn, dataset_id).groups(ids)


def refuse_sealed_groups(conn: Connection, dataset_id: int, subject_ids: Sequence[int]) -> None:
    """People's ratings of a sealed question, given in the open, could be used to tune the judge on it."""
    groups = load_catalogue(conn, dataset_id).groups(subject_ids)
    if shared := int(among(groups, groups_in_use(conn, dataset_id, sealed=True)).sum()):
        raise ReviewkitError(
            f"{shared:,} of these items share a question with a sealed sample, so people cannot rate them "
            "in the open. Leave them out, or unseal that sample."
        )


def free_name(conn: Connection, dataset_id: int, stem: str) -> str:
    taken = set(conn.scalars(select(t.sample.c.name).filter_by(dataset_id=dataset_id)))
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem} {n}") not in taken)


def population_of(conn: Connection, dataset_id: int, design: Design) -> tuple[Catalogue, pd.DataFrame]:
    fetch(conn, t.dataset, dataset_id, lock=True)
    catalogue = load_catalogue(conn, dataset_id)
    known = catalogue.systems
    check_systems(design.systems, known)
    if design.mode != "single":
        add_subjects(conn, dataset_id, design.mode, design.systems or known)
        catalogue = load_catalogue(conn, dataset_id)
    population = catalogue.of(design.mode, design.systems)
    population = drawable(population[population["has_content"]], design.mode)
    if population.empty:
        raise ReviewkitError(
            f"This dataset has no {MODES[design.mode]} to read. Import them, with their text, first."
        )
    return catalogue, population


def strata_of(conn: Connection, catalogue: Catalogue, design: Design) -> "pd.Series[str]":
    by = design.stratify_by
    if not isinstance(by, JudgeScore):
        return catalogue.field(by) if by else pd.Series("", index=catalogue.subjects.index)
    measure = select(t.criterion.c.measure_id).filter_by(id=by.criterion_id).scalar_subquery()
    query = (
        select(t.rating.c.subject_id, t.rating.c.value)
        .join(t.run)
        .join(t.criterion, t.rating.c.criterion_id == t.criterion.c.id)
    )
    query = query.where(t.run.c.judge_version_id == by.judge_version_id, t.run.c.purpose == "judge")
    rows = read_frame(conn, query.where(t.criterion.c.measure_id == measure).order_by(t.rating.c.id))
    scores = rows.drop_duplicates("subject_id", keep="last").set_index("subject_id")["value"].dropna()
    scores = scores[scores.index.isin(catalogue.subjects.index)].astype(float)
    if scores.empty:
        raise ReviewkitError("That judge has not scored this dataset on that criterion. Run it first.")
    if scores.nunique() > 11:  # a continuous score
        return pd.qcut(scores, 5, duplicates="drop").astype(str)
    return scores.map("{:g}".format)


def store_sample(
    conn: Connection,
    dataset_id: int,
    name: str,
    design: Design,
    members: pd.DataFrame,
    population: "pd.Index[int]",
) -> Sample:
    if conn.scalar(select(t.sample.c.id).filter_by(dataset_id=dataset_id, name=name)):
        raise Conflict(f"This dataset already has a sample called “{name}”. Choose another name.")
    sample_id = add(
        conn,
        t.sample,
        dataset_id=dataset_id,
        name=name,
        mode=design.mode,
        method=design.method,
        sealed=design.sealed,
        design=design.model_dump(mode="json"),
        population=len(population),
        last_subject_id=int(population.max()),
    )
    add_members(conn, sample_id, members)
    return load_samples(conn, t.sample.c.id == sample_id)[0]
