"""What is being decided, the ratings that bear on it, and what has changed since it was decided."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from sqlalchemy import Connection, func, or_, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import batches
from reviewkit.domain.errors import Conflict
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.permissions import Permission
from reviewkit.domain.runs import Plan
from reviewkit.domain.signoff import Basis, Evaluation, Limits
from reviewkit.services import judges
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.evidence import Selection, as_text, load_ratings
from reviewkit.services.judges import JudgeVersion, load_judge, load_judges
from reviewkit.services.measures import Measure, load_measures
from reviewkit.services.rubrics import RubricVersion, load_version, load_versions
from reviewkit.services.samples import Sample, groups_in_use, load_samples, member_ids
from reviewkit.services.seen import load_seen
from reviewkit.services.signoff.limits import load_limits
from reviewkit.services.signoff.sealed import extend, rounds_on

MAX_PASSED_OVER = 0.1
_MAX_LISTED = 10_000
_JUDGE_PARTS = {
    "prompt": ("prompt", "pair_prompt"),
    "model": ("kind", "model", "endpoint", "region"),
    "worked examples": ("examples",),
    "score remapping": ("remap",),
}


@dataclass(frozen=True)
class Claim:
    """That this judge can stand in for the experts on this criterion, to be tested on this sample."""

    measure: Measure
    judge: JudgeVersion
    sample: Sample
    anew: bool = False
    """Earlier scores do not count, as in a recheck: the model behind a name can change."""

    @property
    def run_plan(self) -> Plan:
        return Plan(
            dataset_id=self.sample.dataset_id,
            judge_version_id=self.judge.id,
            rubric_version_id=self.measure.version.id,
            sample_id=self.sample.id,
            criteria=(self.measure.criterion.name,),
            only_new=not self.anew,
        )


@dataclass(frozen=True)
class Progress:
    """In items, apart from `waiting`, which counts the cards still in the experts' queues."""

    assigned: bool
    rated: int
    passed_over: int
    """Unrated items before the last rated one. The order is random, so stopping early does no harm."""
    waiting: int
    unscored: int
    run_id: int | None
    """An unfinished run of the judge on the sample."""


@dataclass(frozen=True)
class Extension:
    round: str
    added: int
    judge: str
    unscored: int

    @property
    def summary(self) -> str:
        added = f"Added {self.added:,} items, for the experts to rate in “{self.round}”."
        left = f" {self.judge} has still to score {self.unscored:,} items of the sample."
        return added + left if self.unscored else added


@needs(Permission.EDIT, Permission.APPROVE)
def rate_more(ctx: Context, claim: Claim, more: int) -> Extension:
    """Draw about `more` further items, or all that are left, as a new round for the same reviewers."""
    with ctx.db.write() as conn:
        fetch(conn, t.dataset, claim.sample.dataset_id, lock=True)
        before = load_progress(conn, claim, sealed_ratings(conn, claim))
        if before.waiting or before.rated < (1 - MAX_PASSED_OVER) * claim.sample.size:
            raise Conflict(
                f"The experts have not finished “{claim.sample.name}”. Have them rate the rest first."
            )
        started, size = extend(conn, ctx, claim.sample, claim.measure, more), claim.sample.size
        claim = replace(claim, sample=load_samples(conn, t.sample.c.id == claim.sample.id)[0])
        unscored = load_progress(conn, claim, sealed_ratings(conn, claim)).unscored
    return Extension(started.name, claim.sample.size - size, claim.judge.label, unscored)


@needs(Permission.READ)
def candidates(ctx: Context, dataset_id: int, measure: Measure) -> list[JudgeVersion]:
    """The newest version of each judge that has scored this criterion or could, the most widely run first."""
    versions = judges.list_versions(ctx)
    size = select(func.count()).where(t.sample_member.c.sample_id == t.sample.c.id).scalar_subquery()
    rubrics = select(t.criterion.c.rubric_version_id).filter_by(measure_id=measure.id)
    query = select(t.judge_version.c.name, func.max(size)).select_from(
        t.sample.join(t.run).join(t.judge_version)
    )
    query = query.where(t.sample.c.dataset_id == dataset_id, t.sample.c.mode == measure.criterion.mode)
    query = query.where(t.run.c.rubric_version_id.in_(rubrics)).group_by(t.judge_version.c.name)
    with ctx.db.read() as conn:
        reach = {name: items for name, items in conn.execute(query)}
    newest = {each.name: each for each in reversed(versions)}.values()
    usable = [each for each in newest if each.spec or each.name in reach]
    return sorted(usable, key=lambda each: (each.kind == "baseline", -reach.get(each.name, 0), each.id))


def load_claim(conn: Connection, evaluation: Evaluation, sample_id: int | None = None) -> Claim:
    """The evaluation's claim as things are now, on its own sample or on another."""
    [sample] = load_samples(conn, t.sample.c.id == (sample_id or evaluation.sample_id))
    measure = next(
        each for each in load_measures(conn, sample.dataset_id) if each.id == evaluation.measure_id
    )
    return Claim(measure, load_judge(conn, evaluation.judge_version_id), sample)


def sealed_ratings(conn: Connection, claim: Claim) -> pd.DataFrame:
    """The experts' and this judge's ratings of the sample. What it scores elsewhere changes nothing."""
    members = member_ids(conn, claim.sample.id)
    selection = Selection(claim.sample.dataset_id, claim.measure, (claim.sample.id,))
    table = load_ratings(conn, selection, subject_ids=members if len(members) <= _MAX_LISTED else None)
    own = (table["source_id"] == claim.judge.id) & ~table["earlier_wording"]
    return as_text(table[((table["kind"] == "human") | own) & table["subject"].isin(members)])


def slices_of(conn: Connection, claim: Claim, ratings: pd.DataFrame, limits: Limits) -> list[pd.DataFrame]:
    catalogue = load_catalogue(conn, claim.sample.dataset_id)
    return [
        ratings[catalogue.field(each.field).reindex(ratings["subject"]).to_numpy() == each.value]
        if each.field in catalogue.fields
        else ratings.head(0)
        for each in limits.slices
    ]


def load_progress(conn: Connection, claim: Claim, ratings: pd.DataFrame) -> Progress:
    rounds = rounds_on(conn, claim.sample.id, claim.measure)
    human = ratings["kind"] == "human"
    rated = ratings.loc[human & (ratings["outcome"] != "skipped"), "subject"].unique()
    places = pd.Index(member_ids(conn, claim.sample.id)).get_indexer(pd.Index(rated))
    runs = select(t.run.c.id).filter_by(
        sample_id=claim.sample.id, judge_version_id=claim.judge.id, purpose="judge"
    )
    return Progress(
        assigned=bool(rounds),
        rated=len(places),
        passed_over=int(places.max(initial=-1)) + 1 - len(places),
        waiting=sum(each.assigned - each.done for each in rounds if not each.closed),
        unscored=claim.sample.size - ratings.loc[~human, "subject"].nunique(),
        run_id=conn.scalar(runs.where(t.run.c.status.in_(["running", "paused"])).limit(1)),
    )


def basis_of(conn: Connection, claim: Claim, ratings: pd.DataFrame, limits: Limits) -> Basis:
    said = ["subject", "source_id", "adjudicator", "order", "outcome", "value"]
    people = [part[part["kind"] == "human"] for part in (ratings, *slices_of(conn, claim, ratings, limits))]
    return Basis(
        limits,
        claim.sample.size,
        experts=_digest(
            *(part.filter([*said, "group", "stratum", "inclusion_probability"]) for part in people)
        ),
        judge=_digest(ratings[ratings["kind"] == "judge"].filter(said)),
    )


def changes_since(
    conn: Connection, evaluation: Evaluation, claim: Claim, ratings: pd.DataFrame
) -> tuple[str, ...]:
    """Everything that the evaluation rested on and that is no longer so. `claim` is the evaluation's own."""
    then = evaluation.basis
    now = basis_of(conn, claim, ratings, then.limits)
    version = load_version(conn, evaluation.rubric_version_id)
    changes = [*newer_versions(conn, version, claim.measure.id, claim.judge), *stale_cutoffs(conn, claim)]
    if load_limits(conn, claim.sample.dataset_id, claim.measure.id) != then.limits:
        changes.append("The limits have changed.")
    if now.size != then.size:
        return (*changes, f"The sample has grown from {then.size:,} to {now.size:,} items.")
    if now.experts != then.experts:
        changes.append(
            "The experts' ratings have changed: one was corrected, added or moved to another slice."
        )
    if now.judge != then.judge and not changes:
        changes.append("The judge's scores on the sample have changed.")
    return tuple(changes)


def newer_versions(
    conn: Connection, version: RubricVersion, measure_id: str, judge: JudgeVersion
) -> Iterator[str]:
    """How the newest versions of the criterion and of the judge differ from these."""
    own = t.rubric_version.c
    newest = load_versions(conn, own.name == version.rubric.name, own.published_at.is_not(None))[0]
    old, new = (
        {x.measure_id: x.criterion for x in each.criteria}.get(measure_id) for each in (version, newest)
    )
    if old is None or new is None:
        yield f"The criterion was rewritten or removed in {newest.label}."
    elif (old.wording, old.needs) != (new.wording, new.needs):
        yield f"The wording of the criterion changed in {newest.label}."
    if (
        old
        and new
        and (old.scale.pass_level, old.scale.higher_is_better)
        != (new.scale.pass_level, new.scale.higher_is_better)
    ):
        yield f"The pass level changed in {newest.label}."
    if version.rubric.instructions != newest.rubric.instructions:
        yield f"The reviewers' instructions changed in {newest.label}."
    latest = load_judges(conn, t.judge_version.c.name == judge.name)[0]
    if latest.id != judge.id:
        yield f"There is a newer version of the judge, {latest.label}{_difference(judge.spec, latest.spec)}."


def stale_cutoffs(conn: Connection, claim: Claim) -> Iterator[str]:
    """A judge with cut-offs is a copy of another's scores, so a change to that one does not show in it."""
    copy = claim.judge
    while label := fetch(conn, t.judge_version, copy.id).definition.get("judge"):
        versions = load_judges(conn)
        if not (source := next((each for each in versions if each.label == label), None)):
            return
        latest = next(each for each in versions if each.name == source.name)
        members = select(t.sample_member.c.subject_id).filter_by(sample_id=claim.sample.id)
        criteria = select(t.criterion.c.id).filter_by(measure_id=claim.measure.id)
        later = select(t.rating.c.id).join(t.run).filter_by(judge_version_id=source.id, purpose="judge")
        later = later.where(t.rating.c.subject_id.in_(members), t.rating.c.criterion_id.in_(criteria))
        if latest.id != source.id:
            yield f"The cut-offs were set on {label}, and there is now {latest.label}. Set them on that."
        elif conn.scalar(later.where(t.rating.c.created_at > copy.created_at).limit(1)):
            yield f"{label} has new scores on the sample since its cut-offs were saved. Save them again."
        copy = source


def broken_seal(conn: Connection, claim: Claim) -> Iterator[str]:
    """Why the sample's ratings cannot be taken as unseen by this judge and its makers."""
    sample = claim.sample
    if not fetch(conn, t.sample, sample.id).sealed:
        yield f"“{sample.name}” is not sealed, so it cannot support a decision. Draw a fresh sealed sample."
        return
    groups = load_catalogue(conn, sample.dataset_id).groups(member_ids(conn, sample.id))
    if among(groups, groups_in_use(conn, sample.dataset_id, sealed=False)).any():
        yield f"“{sample.name}” shares questions with a sample that is now open. Draw a fresh sealed sample."
    examples = {each.subject_id for each in claim.judge.spec.examples} if claim.judge.spec else set()
    shown = sorted(examples.union(load_seen(conn, claim.measure.id).get(claim.judge.id, ())))
    answered = t.item.join(t.response).join(t.subject, t.subject.c.response_a_id == t.response.c.id)
    # A question is the same in any dataset, whereas a group's name means something only in its own.
    query = select(t.item.c.group_key).select_from(answered)
    query = query.where(or_(t.item.c.dataset_id == sample.dataset_id, t.item.c.group_name.is_(None)))
    seen = {key for some in batches(shown) for key in conn.scalars(query.where(t.subject.c.id.in_(some)))}
    if groups.isin(seen).any():
        yield (
            f"{claim.judge.label} has worked examples or a revised prompt from the questions of "
            f"“{sample.name}”. Remove the examples, or seal other questions."
        )


def _difference(old: JudgeSpec | None, new: JudgeSpec | None) -> str:
    part_of = {field: part for part, fields in _JUDGE_PARTS.items() for field in fields}
    parts = [
        part_of.get(field, "settings") for field, value in old or () if new and getattr(new, field) != value
    ]
    return f", with a change to its {' and '.join(dict.fromkeys(parts))}" if parts else ""


def _digest(*tables: pd.DataFrame) -> str:
    text = "\n".join(
        table.sort_values(list(table.columns)).to_csv(index=False, lineterminator="\n") for table in tables
    )
    return hashlib.sha256(text.encode()).hexdigest()
