"""Evaluating a judge on a sealed sample. Only aggregates leave here, and every look is counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, func, select

from reviewkit.db import tables as t
from reviewkit.domain.agreement import MIN_GROUPS, Agreement
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.gate import GateResult
from reviewkit.domain.judge import judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.signoff import MAX_LOOKS, Basis, Evaluation, Findings, Limits, Part, Statistic
from reviewkit.formats import export
from reviewkit.reports.agreement import statistics
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.keypresses import after_inbox
from reviewkit.services.samples import load_samples
from reviewkit.services.signoff import claims
from reviewkit.services.signoff.claims import Claim, Progress
from reviewkit.services.signoff.limits import load_limits
from reviewkit.stats import gate
from reviewkit.stats.agreement import agreement

_BASIS, _FINDINGS = TypeAdapter(Basis), TypeAdapter(Findings)


@dataclass(frozen=True)
class Standing:
    """Where a claim stands. Reading it uses no look, and tells nothing new about the ratings."""

    limits: Limits | None
    progress: Progress
    looks: int
    evaluation: Evaluation | None
    """The one that still holds or, failing that, the latest."""
    changes: tuple[str, ...]
    obstacles: tuple[str, ...]
    """To a new evaluation."""

    @property
    def current(self) -> Evaluation | None:
        return None if self.changes else self.evaluation


@needs(Permission.READ)
def standing(ctx: Context, claim: Claim) -> Standing:
    with ctx.db.read() as conn:
        return _standing(conn, claim, claims.sealed_ratings(conn, claim))


@needs(Permission.READ)
def history(ctx: Context, dataset_id: int) -> list[Evaluation]:
    """Every evaluation on the dataset, oldest first."""
    with ctx.db.read() as conn:
        return load_evaluations(conn, t.sample.c.dataset_id == dataset_id)


@needs(Permission.EDIT, Permission.APPROVE)
def evaluate(ctx: Context, wanted: Sequence[Claim]) -> list[Evaluation]:
    """Decide each claim, or return its stored decision if nothing has changed.

    One judge's criteria on one sample share a look when they are decided together.
    """
    found: list[Evaluation] = []
    looks: dict[tuple[int, int], int] = {}
    with after_inbox(ctx.db) as conn:
        for claim in wanted:
            fetch(conn, t.dataset, claim.sample.dataset_id, lock=True)
            claim = replace(claim, sample=load_samples(conn, t.sample.c.id == claim.sample.id)[0])
            ratings, key = claims.sealed_ratings(conn, claim), (claim.sample.id, claim.judge.id)
            now = _standing(conn, claim, ratings, sharing=key in looks)
            if now.current:
                found.append(now.current)
            elif now.obstacles or not now.limits:
                raise ReviewkitError("\n".join(f"{claim.measure.name}: {each}" for each in now.obstacles))
            else:
                found.append(_evaluate(conn, ctx, claim, ratings, looks.setdefault(key, now.looks + 1)))
    return found


def load_evaluations(conn: Connection, *conditions: ColumnElement[bool]) -> list[Evaluation]:
    own, version = t.evaluation.c, t.judge_version.c
    plain = own[
        "id", "sample_id", "measure_id", "look", "rubric_version_id", "judge_version_id", "created_at"
    ]
    query = select(*plain, own.basis, own.findings, version.name, version.number)
    query = query.add_columns(t.sample.c.name.label("sample"), t.person.c.name.label("author"))
    query = query.select_from(
        t.evaluation.join(t.sample).join(t.judge_version).join(t.person, own.author_id == t.person.c.id)
    )
    return [
        Evaluation(
            **{name: getattr(row, name) for name in (*plain.keys(), "sample", "author")},
            criterion=row.findings["parts"][0]["metric"],
            judge=judge_label(row.name, row.number),
            basis=_BASIS.validate_python(row.basis),
            findings=_FINDINGS.validate_python(row.findings),
        )
        for row in conn.execute(query.where(*conditions).order_by(own.id))
    ]


def load_evaluation(conn: Connection, evaluation_id: int) -> Evaluation:
    if found := load_evaluations(conn, t.evaluation.c.id == evaluation_id):
        return found[0]
    raise NotFound("That evaluation does not exist. Its dataset may have been deleted.")


def unfinished(claim: Claim, progress: Progress, max_failures: float) -> Iterator[str]:
    """What the experts and the judge still have to do."""
    name = f"“{claim.sample.name}”"
    if not progress.assigned:
        yield f"Assign {name} to the experts."
    elif progress.waiting:
        yield f"The experts have still to give {progress.waiting:,} ratings of {name}."
    elif progress.rated < MIN_GROUPS:
        yield f"The experts have rated {progress.rated:,} items of {name}; it takes {MIN_GROUPS}."
    elif progress.passed_over > claims.MAX_PASSED_OVER * (progress.rated + progress.passed_over):
        yield (
            f"The experts skipped or passed over {progress.passed_over:,} items of {name}, "
            "so those they rated are no longer a random sample. "
            "Have them rate the rest, reopening the round if need be."
        )
    # Scores from elsewhere may have gaps that nobody can fill here. The gate allows as many as failures.
    if progress.unscored > (0 if claim.judge.spec else max_failures * claim.sample.size):
        remedy = "Import its scores for them." if claim.judge.kind == "imported" else "Run it on that sample."
        yield f"The judge has still to score {progress.unscored:,} items of {name}. {remedy}"
    elif progress.run_id:
        yield f"Run {progress.run_id} is still scoring {name}. Wait for it, or cancel it."


def _standing(conn: Connection, claim: Claim, ratings: pd.DataFrame, *, sharing: bool = False) -> Standing:
    limits = load_limits(conn, claim.sample.dataset_id, claim.measure.id)
    progress, looks = claims.load_progress(conn, claim, ratings), _looks(conn, claim.sample.id)
    same = {"sample_id": claim.sample.id, "measure_id": claim.measure.id, "judge_version_id": claim.judge.id}
    earlier = load_evaluations(conn, *(t.evaluation.c[name] == value for name, value in same.items()))
    checked = [(each, claims.changes_since(conn, each, claim, ratings)) for each in reversed(earlier)]
    evaluation, changes = min(checked, key=lambda pair: bool(pair[1]), default=(None, ()))
    obstacles = [
        *claims.broken_seal(conn, claim),
        *claims.newer_versions(conn, claim.measure.version, claim.measure.id, claim.judge),
        *claims.stale_cutoffs(conn, claim),
        *["An owner must first set the limits."] * (limits is None),
        *unfinished(claim, progress, limits.overall.max_failures if limits else 0),
    ]
    if looks >= MAX_LOOKS and not sharing:
        obstacles.append(
            f"After {MAX_LOOKS} looks, “{claim.sample.name}” is used up. Draw a fresh sealed sample."
        )
    return Standing(limits, progress, looks, evaluation, changes, tuple(obstacles))


def _looks(conn: Connection, sample_id: int) -> int:
    """Those on any sample with an item in common count too, or a second draw would reset them."""
    members = select(t.sample_member.c.subject_id).filter_by(sample_id=sample_id)
    other = t.sample_member.alias()
    overlaps = select(other.c.sample_id).where(other.c.subject_id.in_(members))
    taken = (
        select(t.evaluation.c.sample_id, t.evaluation.c.look)
        .where(t.evaluation.c.sample_id.in_(overlaps))
        .distinct()
    )
    return conn.execute(select(func.count()).select_from(taken.subquery())).scalar_one()


def _evaluate(conn: Connection, ctx: Context, claim: Claim, ratings: pd.DataFrame, look: int) -> Evaluation:
    measure, scale = claim.measure, claim.measure.criterion.scale
    limits = load_limits(conn, claim.sample.dataset_id, measure.id)
    assert limits
    # In the file, a slice is a metric of its own, so that `reviewkit gate` can recompute it.
    tables = {measure.name: ratings} | {
        f"{measure.name}, slice {number}": rows
        for number, rows in enumerate(claims.slices_of(conn, claim, ratings, limits), 1)
    }
    file = pd.concat([rows.assign(metric=metric) for metric, rows in tables.items()], ignore_index=True)
    write = export.verdicts_file if measure.criterion.mode == "pair" else export.ratings_file
    findings = _findings(claim, tables, limits, look)
    evaluation_id = add(
        conn,
        t.evaluation,
        sample_id=claim.sample.id,
        measure_id=measure.id,
        look=look,
        rubric_version_id=measure.version.id,
        judge_version_id=claim.judge.id,
        basis=_BASIS.dump_python(claims.basis_of(conn, claim, ratings, limits), mode="json"),
        findings=_FINDINGS.dump_python(findings, mode="json"),
        author_id=ctx.person_id,
        ratings_file=write(file, dict.fromkeys(tables, scale), "csv"),
    )
    details = {"criterion": measure.name, "judge": claim.judge.label, "decision": findings.result.decision}
    audit(conn, ctx, "sample.evaluate", claim.sample.name, look=look, **details)
    return load_evaluation(conn, evaluation_id)


def _findings(claim: Claim, tables: dict[str, pd.DataFrame], limits: Limits, look: int) -> Findings:
    """`tables` has the whole sample's ratings, and then each slice's."""
    scale, judge = claim.measure.criterion.scale, claim.judge.label
    (metric, ratings), *sliced = tables.items()
    whole = gate.veiled(gate.decide(ratings, scale, judge, limits.overall, looks=look))
    parts = [Part("", metric, limits.overall, whole)]
    for each, (name, rows) in zip(limits.slices, sliced, strict=True):
        result = GateResult(
            "undecided", None, (), ("The sample has no such item.",), 0, look, whole.confidence
        )
        if len(rows):
            result = gate.decide(rows, scale, judge, limits.within(each), looks=look)
        # Beside the whole, a slice that lacks only a few items would give those away.
        result = gate.veiled(result, withhold=result.n > 0 and 0 < whole.n - result.n < MIN_GROUPS)
        parts.append(Part(each.name, name, limits.within(each), result))
    result = gate.combined(whole, {part.slice: part.result for part in parts[1:]})
    return Findings(result, tuple(parts), tuple(_supporting(agreement(ratings, scale), judge)))


def _supporting(measured: Agreement, judge: str) -> Iterator[Statistic]:
    """A few figures only: from all of them, the table of levels could be worked out cell by cell."""
    if not (own := measured.judges.get(judge)):
        return
    kept = (
        own.headline_kappa,
        own.exact,
        own.good_rejected,
        measured.humans.alpha,
        *vars(own.ceiling).values(),
    )
    for title, figure, style, meaning in statistics(own, measured):
        if any(figure is each for each in kept):
            yield title, gate.veiled_figure(figure), style, meaning
        elif "annotator" in title:  # its n counts experts, each of whom rated 30 items or more
            yield title, figure, style, meaning
