"""Writing a custom metric: checking it against a dataset, trying it on rated items, and keeping it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select

from reviewkit.db import tables as t
from reviewkit.domain import prompts
from reviewkit.domain.bedrock import checks
from reviewkit.domain.bedrock.definition import Definition, JobType
from reviewkit.domain.bedrock.metrics import Metric, meanings
from reviewkit.domain.errors import Conflict, ReviewkitError
from reviewkit.domain.items import Item
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Rating
from reviewkit.services import evidence
from reviewkit.services.bedrock import material
from reviewkit.services.bedrock.resolving import Library
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, audit, needs
from reviewkit.services.measures import load_measures
from reviewkit.services.subjects import load_subjects

MAX_TRIED = 20


@dataclass(frozen=True)
class Tried:
    item_id: str
    system: str
    experts: list[str]
    judge: str
    reasoning: str


@needs(Permission.READ)
def library(ctx: Context, dataset_id: int | None = None, rubric: str = "") -> Library:
    with ctx.db.read() as conn:
        return Library.load(conn, dataset_id, rubric)


@needs(Permission.READ)
def gaps(ctx: Context, dataset_id: int) -> material.Gaps:
    with ctx.db.read() as conn:
        return material.dataset_gaps(conn, dataset_id)


@needs(Permission.READ)
def first_answers(ctx: Context, dataset_id: int, count: int) -> list[Item]:
    with ctx.db.read() as conn:
        return _items(conn, _readable(conn, dataset_id)[:count])


@needs(Permission.EDIT)
def save(
    ctx: Context, definition: Definition, job_type: JobType, *, seen: Mapping[str, Definition] | None = None
) -> None:
    """Keep it for jobs, in place of any of its name. Earlier jobs keep the wording that they ran with.

    `seen` has the saved metrics as an editor found them. One that has changed since is not replaced.
    """
    checks.refuse_errors(checks.check(definition, job_type))
    with ctx.db.write() as conn:
        namesake = select(t.bedrock_metric.c.definition).filter_by(name=definition.name)
        stored = conn.scalar(namesake.with_for_update())
        if seen is not None and stored and Definition.parse(stored) != seen.get(definition.name):
            raise Conflict(
                f"Someone saved the metric {definition.name} while you were editing. "
                "Give yours another name to keep both, or reload the page to see theirs."
            )
        conn.execute(delete(t.bedrock_metric).filter_by(name=definition.name))
        add(
            conn,
            t.bedrock_metric,
            name=definition.name,
            definition=definition.to_api(),
            author_id=ctx.person_id,
        )
        audit(conn, ctx, "bedrock.metric", definition.name)


@needs(Permission.EDIT)
def try_on(
    ctx: Context, dataset_id: int, definition: Definition, job_type: JobType, judge: JudgeSpec, count: int
) -> list[Tried]:
    """Ask a model through Converse about a few answers, those that experts rated first. Nothing is stored."""
    from reviewkit.providers.models import connect
    from reviewkit.services.judging import ask

    checks.refuse_errors(checks.check(definition, job_type))
    if len(definition.scale) < 2 or not 1 <= count <= MAX_TRIED:
        raise ReviewkitError(f"A trial takes a metric with a rating scale, and 1 to {MAX_TRIED} items.")
    with ctx.db.read() as conn:
        metric = Library.load(conn, dataset_id).custom(definition)
        rated = _expert_levels(conn, dataset_id, metric)
        ids = list(dict.fromkeys([*rated, *_readable(conn, dataset_id)]))[: count * 10]
        pairs = zip(ids, _items(conn, ids), strict=True)
    chosen = [(n, item) for n, item in pairs if not material.lacking(item) & set(definition.variables)][
        :count
    ]
    if not chosen:
        raise ReviewkitError(
            "No answer fills this metric’s variables. Remove one, or choose another dataset."
        )
    own, values = metric.criterion.scale, meanings(definition, metric.criterion) or {}
    # The model chooses among the prompt's own labels, which need not be the criterion's.
    levels = sorted((values[value], label) for label, value in definition.scale if values[value] is not None)
    scale = own.changed(levels=[{"value": value, "label": label} for value, label in levels])
    client = connect(judge, ctx.settings)

    def rate(item: Item) -> Rating:
        text = definition.filled(item, job_type)
        return ask(client, prompts.ready_made(text, scale, not_applicable=None in values.values())).rating

    with ThreadPoolExecutor(4) as pool:
        ratings = list(pool.map(rate, [item for _, item in chosen]))
    return [
        Tried(
            item.id,
            item.responses[0].system,
            [own.label(value) for value in rated.get(subject_id, ())],
            f"No score ({(r.reason or r.outcome).replace('_', ' ')})"
            if r.value is None
            else own.label(r.value),
            r.note,
        )
        for (subject_id, item), r in zip(chosen, ratings, strict=True)
    ]


def _expert_levels(conn: Connection, dataset_id: int, metric: Metric) -> dict[int, list[float]]:
    """By subject, from open samples only, and taking turns among the levels so that a few items show each."""
    measure = next(
        (m for m in load_measures(conn, dataset_id) if m.criterion_id == metric.criterion_id), None
    )
    if measure is None:
        return {}
    samples = tuple(sample.id for sample in evidence.load_rated_samples(conn, dataset_id, measure))
    table = evidence.load_ratings(conn, evidence.Selection(dataset_id, measure, samples))
    table = table[(table["kind"] == "human") & (table["outcome"] == "scored")]
    table = table[table["subject"].isin(_readable(conn, dataset_id))]
    table = table.loc[table.groupby("value").cumcount().sort_values(kind="stable").index]
    levels: dict[int, list[float]] = {}
    for subject_id, value in zip(table["subject"].tolist(), table["value"].tolist(), strict=True):
        levels.setdefault(subject_id, []).append(value)
    return levels


def _readable(conn: Connection, dataset_id: int) -> list[int]:
    singles = load_catalogue(conn, dataset_id).singles
    return singles.index[singles["has_content"]].tolist()


def _items(conn: Connection, subject_ids: Sequence[int]) -> list[Item]:
    subjects = load_subjects(conn, subject_ids)
    return [subjects[each].item for each in subject_ids]
