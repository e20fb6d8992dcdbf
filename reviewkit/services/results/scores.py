"""The runs that hold scores, whether made here, in a Bedrock job or elsewhere, and what each one says."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection, exists, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, batches
from reviewkit.domain.errors import NotFound
from reviewkit.domain.items import Subject
from reviewkit.domain.judge import judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import OUTCOMES, Rating
from reviewkit.domain.results import Calibrated, MetricResult, Summary, TrendPoint
from reviewkit.domain.rubric import Mode
from reviewkit.services.catalogue import content_tag, load_catalogue
from reviewkit.services.context import Context, needs
from reviewkit.services.evidence import Selection, load_rated_samples, load_ratings
from reviewkit.services.last_words import coded, last_of
from reviewkit.services.measures import Measure
from reviewkit.services.memory import Memory, last_change, moment, once_per_read
from reviewkit.services.revisions import load_revisions
from reviewkit.services.rubrics import PublishedCriterion, RubricVersion, load_versions
from reviewkit.services.samples import load_samples
from reviewkit.services.scopes import load_members
from reviewkit.services.subjects import load_subjects
from reviewkit.stats.compare import headline_kappa
from reviewkit.stats.panel import has_own_scale
from reviewkit.stats.results import bars, summaries

TREND_RUNS = 20
_scores: Memory[pd.DataFrame] = Memory(8)
_systems: Memory[list[str]] = Memory(20)
_summaries: Memory[tuple[dict[str, Summary], bool]] = Memory(200)
_calibrated: Memory[Calibrated | None] = Memory(200)


@dataclass(frozen=True)
class ScoredRun:
    id: int
    dataset_id: int
    judge: str
    judge_version_id: int
    sample_id: int
    source: str
    """The Bedrock job's name, or else the sample's."""
    version: RubricVersion
    metrics: dict[str, PublishedCriterion]
    """Those that it has ratings on, by name."""
    trial: bool
    status: str
    picked: bool
    created_at: datetime

    @property
    def label(self) -> str:
        return f"Run {self.id}: {self.judge}, {self.source}" + " (trial)" * self.trial

    @property
    def of_pairs(self) -> bool:
        return any(metric.criterion.mode == "pair" for metric in self.metrics.values())

    @property
    def cautions(self) -> list[str]:
        cautions = {
            "is a trial: its job ran without an approved rubric": self.trial,
            f"is {self.status}, so some of its scores are missing": self.status != "done",
            "is not on a random sample, so its figures describe only its own items": self.picked,
        }
        return [f"Run {self.id} {text}." for text, applies in cautions.items() if applies]

    def metric(self, name: str) -> PublishedCriterion:
        for known, metric in self.metrics.items():
            if known.casefold() == name.casefold():
                return metric
        raise NotFound(f"Run {self.id} has no scores on “{name}”. It has: {', '.join(self.metrics)}.")


@needs(Permission.READ)
def list_runs(ctx: Context, dataset_id: int) -> list[ScoredRun]:
    """Newest first. Padding runs judge altered answers, so they are never among them."""
    with ctx.db.read() as conn:
        return load_runs(conn, dataset_id)


@needs(Permission.READ)
def find(ctx: Context, dataset_id: int, run_id: int | None = None) -> ScoredRun:
    """By default the newest."""
    runs = list_runs(ctx, dataset_id)
    for run in runs:
        if run_id in (None, run.id):
            return run
    if not runs:
        raise NotFound("No judge has scored this dataset yet. Run one, or import its scores.")
    raise NotFound(
        f"This dataset has no scores from run {run_id}. Its runs: {', '.join(str(r.id) for r in runs)}."
    )


@needs(Permission.READ)
def systems(ctx: Context, run: ScoredRun) -> list[str]:
    with ctx.db.read() as conn:
        return list(_systems.get(run.id, state_of(conn, run), lambda: _read_systems(conn, run)))


@needs(Permission.READ)
def check_system(ctx: Context, run: ScoredRun, system: str) -> None:
    if system not in (known := systems(ctx, run)):
        raise NotFound(f"Run {run.id} has no system called “{system}”. It has: {', '.join(known)}.")


@needs(Permission.READ)
def summarise(ctx: Context, run: ScoredRun) -> dict[str, MetricResult]:
    with ctx.db.read() as conn:
        return {
            name: MetricResult(
                name, metric.criterion.scale, *_summarised(conn, run, metric), _calibration(conn, run, metric)
            )
            for name, metric in run.metrics.items()
        }


@needs(Permission.READ)
def trend(ctx: Context, run: ScoredRun, metric: str, label: str | None = None) -> list[TrendPoint]:
    """The mean, or that label's share, in the dataset's latest runs on this measure. Oldest first."""
    wanted = run.metric(metric)
    if label is not None and (
        wanted.criterion.scale.ordered or label not in [x.label for x in wanted.criterion.scale.levels]
    ):
        raise NotFound(
            f"“{label}” is not an unordered label of “{metric}”, whose scale is {wanted.criterion.scale}."
        )
    with ctx.db.read() as conn:
        alike = [
            (other, each)
            for other in load_runs(conn, run.dataset_id)
            for each in other.metrics.values()
            if each.measure_id == wanted.measure_id
        ]
        return [
            TrendPoint(
                other.id, other.judge, other.created_at, system, own.shares[label] if label else own.mean
            )
            for other, each in reversed(alike[:TREND_RUNS])
            for system, own in _summarised(conn, other, each)[0].items()
        ]


@needs(Permission.READ)
def items(
    ctx: Context, run: ScoredRun, metric: str, system: str | None = None, bar: str | None = None
) -> pd.DataFrame:
    """The rows of the table of scores for this system and bar of the histogram, the worst scores first."""
    on = run.metric(metric)
    with ctx.db.read() as conn:
        rows, scale = load_scores(conn, run, on), on.criterion.scale
    rows = rows.assign(bar=bars(rows, scale))
    for column, wanted in (("system", system), ("bar", bar)):
        if wanted is not None:
            known = list(pd.Categorical(rows[column]).categories)
            if wanted not in known:
                raise NotFound(
                    f"Run {run.id} has no “{wanted}” on {metric}. Choose from: {', '.join(known)}."
                )
            rows = rows[rows[column] == wanted]
    return rows.sort_values("value", ascending=scale.higher_is_better, kind="stable")


@needs(Permission.READ)
def explained(ctx: Context, run: ScoredRun, metric: str, rows: pd.DataFrame) -> pd.DataFrame:
    """These rows of `items` as a listing, each with the judge's explanation."""
    notes = {key: rating.note for key, rating in explanations(ctx, run, metric, rows.index.tolist()).items()}
    listing = rows[["question", "system", "outcome", "value"]].rename(columns={"question": "item_id"})
    return listing.assign(explanation=[notes.get(key, "") for key in rows.index])


@needs(Permission.READ)
def explanations(ctx: Context, run: ScoredRun, metric: str, subject_ids: Sequence[int]) -> dict[int, Rating]:
    """What the judge said of those of these subjects that it got to."""
    own = t.rating.c
    query = select(*own["subject_id", "outcome", "value", "reason", "note"]).order_by(
        own.subject_id, own.revision
    )
    query = query.filter_by(run_id=run.id, criterion_id=run.metric(metric).id)
    with ctx.db.read() as conn:
        return {
            subject_id: Rating(*said)
            for some in batches(subject_ids)
            for subject_id, *said in conn.execute(query.where(own.subject_id.in_(some)))
        }


@needs(Permission.READ)
def subjects(ctx: Context, subject_ids: Sequence[int]) -> dict[int, Subject]:
    with ctx.db.read() as conn:
        return load_subjects(conn, subject_ids)


def load_runs(conn: Connection, dataset_id: int) -> list[ScoredRun]:
    run, sample, judge = t.run.c, t.sample.c, t.judge_version.c
    rated = exists().where(t.rating.c.run_id == run.id, t.rating.c.criterion_id == t.criterion.c.id)
    query = (
        select(t.run, t.criterion.c.id.label("criterion_id"), judge.name, judge.number)
        .add_columns(sample.name.label("sample"), sample.method)
        .select_from(t.sample.join(t.run).join(t.judge_version))
        .join(t.criterion, t.criterion.c.rubric_version_id == run.rubric_version_id)
        .where(sample.dataset_id == dataset_id, run.purpose == "judge", rated)
    )
    rows = conn.execute(query.order_by(run.created_at.desc(), run.id.desc())).all()
    versions = {version.id: version for version in load_versions(conn)}
    used = {(row.id, row.criterion_id) for row in rows}
    return [
        ScoredRun(
            id=row.id,
            dataset_id=dataset_id,
            judge=judge_label(row.name, row.number),
            judge_version_id=row.judge_version_id,
            sample_id=row.sample_id,
            source=row.options.get("bedrock_submission", row.sample),
            version=(version := versions[row.rubric_version_id]),
            metrics={each.criterion.name: each for each in version.criteria if (row.id, each.id) in used},
            trial=bool(row.options.get("trial")),
            status=row.status,
            picked=row.method == "picked" and not _covers_all(conn, row.sample_id),
            created_at=row.created_at,
        )
        for row in {row.id: row for row in rows}.values()
    ]


def _covers_all(conn: Connection, sample_id: int) -> bool:
    [sample] = load_samples(conn, t.sample.c.id == sample_id)
    return sample.size == len(load_catalogue(conn, sample.dataset_id).of(sample.mode))


def state_of(conn: Connection, run: ScoredRun) -> Hashable:
    """Differs when the run's scores may. Unlike `moment`, it outlasts the experts' ratings."""
    return last_change(conn), content_tag(conn, run.dataset_id), _sizes(conn, run.id, run.sample_id)


@once_per_read
def _sizes(conn: Connection, run_id: int, sample_id: int) -> tuple[int, int]:
    ratings = conn.execute(select(func.count()).where(t.rating.c.run_id == run_id)).scalar_one()
    return ratings, len(load_members(conn, sample_id))


def load_scores(conn: Connection, run: ScoredRun, metric: PublishedCriterion) -> pd.DataFrame:
    """The table of scores that stats/results.py describes. Shared between users, so never change it."""
    return _scores.get((run.id, metric.id), state_of(conn, run), lambda: _read_scores(conn, run, metric))


def _read_systems(conn: Connection, run: ScoredRun) -> list[str]:
    said = load_revisions(conn, run.dataset_id, "judge", [each.id for each in run.metrics.values()])
    scored, found = said["subject_id"][said["run_id"] == run.id], set()
    for mode in {each.criterion.mode for each in run.metrics.values()}:
        subjects = _subjects(conn, run.dataset_id, run.sample_id, mode)
        found |= set(subjects["system"][subjects["member"] | subjects.index.isin(scored)].unique())
    return sorted(found)


def _read_scores(conn: Connection, run: ScoredRun, metric: PublishedCriterion) -> pd.DataFrame:
    subjects = _subjects(conn, run.dataset_id, run.sample_id, metric.criterion.mode)
    said = load_revisions(conn, run.dataset_id, "judge", [metric.id])
    own = last_of(said["run_id"].to_numpy() == run.id, said["subject_id"].to_numpy())
    place = pd.Index(said["subject_id"].to_numpy()[own]).get_indexer(subjects.index)
    kept = (place >= 0) | subjects["member"].to_numpy()
    rows, place = subjects[kept], np.append(own, -1)[place[kept]]

    # Place -1, where the run has said nothing, finds what is appended to each column.
    value = np.append(said["value"], np.nan)[place]
    outcome = np.append(said["outcome"], len(OUTCOMES))[place]
    scale, near = metric.criterion.scale, value.round(9)
    if scale.ordered:
        usable = (near >= scale.values[0]) & (near <= scale.values[-1]) & (not has_own_scale(near, scale))
    else:
        usable = np.isin(near, np.round(scale.values, 9))
    off_scale = np.append(said["reason"] == "off_scale", False)[place] | (~np.isnan(value) & ~usable)
    # An imported judge may have scored far more than its sample, whose weights then do not apply.
    chance = rows["inclusion_probability"].to_numpy()
    drawn = bool((chance > 0).all())
    columns = {
        **{name: rows[name].array for name in ("question", "group", "system")},
        "stratum": rows["stratum"].array if drawn else coded([""], np.zeros(len(rows), int)),
        "weight": 1 / chance if drawn else np.ones(len(rows)),
        "outcome": coded(
            [*OUTCOMES, "missing", "off_scale"], np.where(off_scale, len(OUTCOMES) + 1, outcome)
        ),
        "value": np.where(usable, value, np.nan),
    }
    return pd.DataFrame(columns, rows.index, copy=False)


@once_per_read
def _subjects(conn: Connection, dataset_id: int, sample_id: int, mode: Mode) -> pd.DataFrame:
    """Everything that a run on this sample could have scored, and how the sample's members were drawn."""
    rows, members = load_catalogue(conn, dataset_id).of(mode), load_members(conn, sample_id)
    columns = {
        "question": rows["item_id"],
        "group": rows["group"],
        "system": rows["system"] if "system" in rows else rows["system_a"] + " against " + rows["system_b"],
        "member": rows.index.isin(members.index),
    }
    return pd.DataFrame(columns).join(members)


def _summarised(
    conn: Connection, run: ScoredRun, metric: PublishedCriterion
) -> tuple[dict[str, Summary], bool]:
    """Each system's summary, and whether the items weigh unequally."""

    def compute() -> tuple[dict[str, Summary], bool]:
        scores = load_scores(conn, run, metric)
        return summaries(scores, metric.criterion.scale), scores["weight"].nunique() > 1

    return _summaries.get((run.id, metric.id), state_of(conn, run), compute)


def _calibration(conn: Connection, run: ScoredRun, metric: PublishedCriterion) -> Calibrated | None:
    measure = Measure(metric.measure_id, metric.criterion.name, metric.id, metric.criterion, run.version)

    def compute() -> Calibrated | None:
        for dataset_id, name in _judged_datasets(conn, run.judge_version_id, run.dataset_id):
            for sample in load_rated_samples(conn, dataset_id, measure):
                ratings = load_ratings(conn, Selection(dataset_id, measure, (sample.id,)))
                if (kappa := headline_kappa(ratings, metric.criterion.scale, run.judge)).n:
                    return Calibrated(kappa, name)
        return None

    return _calibrated.get((run.id, metric.id), moment(conn), compute)


@once_per_read
def _judged_datasets(conn: Connection, judge_version_id: int, first: int) -> Sequence[AnyRow]:
    """A judge is often calibrated on one dataset and put to work on another."""
    judged = select(t.dataset.c.id, t.dataset.c.name).select_from(t.dataset.join(t.sample).join(t.run))
    found = conn.execute(judged.where(t.run.c.judge_version_id == judge_version_id).distinct())
    return sorted(found, key=lambda row: (row.id != first, -row.id))
