"""Writing, versioning and trying judges."""

import re
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from reviewkit.db import tables as t
from reviewkit.domain import prompts
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.items import Subject
from reviewkit.domain.judge import BASELINE, KIND_NAMES, RUNNABLE, JudgeSpec, judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Order, Rating
from reviewkit.domain.verdicts import Verdict
from reviewkit.providers.models import connect, no_endpoint
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.judging import ORDERS, Judge, as_shown, final_rating
from reviewkit.services.rubrics import PublishedCriterion

MAX_NAME = 200


@dataclass(frozen=True)
class JudgeVersion:
    id: int
    name: str
    number: int
    kind: str
    spec: JudgeSpec | None
    """None for a judge that ran elsewhere: in a Bedrock job, or before its scores were imported."""
    author_id: int
    created_at: datetime

    @property
    def label(self) -> str:
        return judge_label(self.name, self.number)

    @property
    def summary(self) -> dict[str, object]:
        """A row for listings."""
        spec = self.spec if self.kind != "baseline" else None
        return {
            "judge": self.label,
            "kind": KIND_NAMES[self.kind],
            "model": spec and spec.model,
            "served_at": spec and (spec.endpoint or spec.region),
            "temperature": spec and spec.temperature,
            "max_tokens": spec and spec.max_tokens,
            "examples": spec and len(spec.examples),
            "saved": f"{self.created_at:%Y-%m-%d %H:%M} UTC",
        }

    def runnable(self) -> JudgeSpec:
        if self.spec is None:
            raise ReviewkitError(f"“{self.label}” ran outside reviewkit, so it cannot be edited or run here.")
        return self.spec


@dataclass(frozen=True)
class Trial:
    rating: Rating
    """What a run would store."""
    said: str
    """The same as a sentence."""
    verdicts: dict[Order, Verdict]
    dropped: list[str]


@needs(Permission.READ)
def list_versions(ctx: Context) -> list[JudgeVersion]:
    """Every version of every judge, newest first, and then the baseline, which is added on first use."""
    with ctx.db.read() as conn:
        versions = load_judges(conn)
    if not any(version.kind == "baseline" for version in versions):
        with ctx.db.write() as conn:
            operator = select(t.person.c.id).filter_by(origin="operator").with_for_update(key_share=True)
            author_id = conn.execute(operator).scalar_one()
            if not load_judges(conn, t.judge_version.c.kind == "baseline"):
                _add(conn, BASELINE, JudgeSpec(kind="baseline"), author_id)
            versions = load_judges(conn)
    return sorted(versions, key=lambda version: version.kind == "baseline")


@needs(Permission.READ)
def find(ctx: Context, name: str) -> JudgeVersion:
    """The newest version of that name, or the one meant by `NAME v2`. `baseline` names the baseline."""
    versions = list_versions(ctx)
    for wanted in (name.strip(), BASELINE if name.strip().casefold() == "baseline" else None):
        for version in versions:
            if wanted in (version.name, f"{version.name} v{version.number}"):
                return version
    known = ", ".join(dict.fromkeys(version.name for version in versions))
    raise NotFound(f"There is no judge called “{name}”. Judges: {known}.")


@needs(Permission.READ)
def endpoints(ctx: Context) -> list[str]:
    """The names of the OpenAI-compatible servers that the operator configured."""
    return sorted(ctx.settings.endpoints)


@needs(Permission.EDIT)
def save(ctx: Context, name: str, spec: JudgeSpec, *, new: bool = False) -> JudgeVersion:
    """The judge's next version, or its newest if nothing changed. `new` refuses a name that is in use."""
    name = _checked_name(name, spec)
    if spec.kind == "openai" and spec.endpoint not in ctx.settings.endpoints:
        raise ReviewkitError(no_endpoint(spec.endpoint))
    with ctx.db.write() as conn:
        if earlier := load_judges(conn, t.judge_version.c.name == name):
            if new:
                raise Conflict(f"A judge called “{name}” already exists. Edit it, or choose another name.")
            if earlier[0].runnable() == spec:
                return earlier[0]
        version = load_judge(conn, _add(conn, name, spec, ctx.person_id))
        audit(conn, ctx, "judge.save", version.label, kind=spec.kind, model=spec.model)
        return version


def prompt_for(spec: JudgeSpec, on: PublishedCriterion, subject: Subject, shown: Order = "AB") -> str:
    """The exact text that the model is sent."""
    return prompts.render(spec, on.criterion, on.measure_id, as_shown(subject, shown)).text


@needs(Permission.EDIT)
def try_on(ctx: Context, spec: JudgeSpec, on: PublishedCriterion, subject: Subject) -> Trial:
    """Judge one subject, a pair in both orders, and store nothing. The judge need not be saved."""
    judge = Judge.of(spec, ctx.settings)
    verdicts = {shown: judge.assess(on, subject, shown) for shown in ORDERS[on.criterion.mode]}
    rating = final_rating(spec, on, {shown: verdict.rating for shown, verdict in verdicts.items()})
    no_score = {
        "failed": "The judge gave no verdict",
        "skipped": "Skipped",
        "not_applicable": "Not applicable",
    }
    said = no_score[rating.outcome] if rating.value is None else on.criterion.scale.label(rating.value)
    why = rating.reason and f" ({rating.reason.replace('_', ' ')})"
    return Trial(rating, f"{on.criterion.name}: {said}{why}.", verdicts, judge.dropped)


@needs(Permission.EDIT)
def complete(ctx: Context, judge_version_id: int, prompt: str, *, max_tokens: int = 4_000) -> str:
    """Free text from a saved judge's model. A reply that was refused or cut off raises an error."""
    spec = _spec(ctx, judge_version_id).changed(max_tokens=max_tokens)
    reply = connect(spec, ctx.settings).complete(prompt)
    if reply.fault:
        raise ReviewkitError(
            f"The reply of {spec.model} is of no use ({reply.fault.replace('_', ' ')}). Try another model."
        )
    return reply.text


def load_judges(conn: Connection, *conditions: ColumnElement[bool]) -> list[JudgeVersion]:
    rows = conn.execute(select(t.judge_version).where(*conditions).order_by(t.judge_version.c.id.desc()))
    return [
        JudgeVersion(
            row.id,
            row.name,
            row.number,
            row.kind,
            JudgeSpec.model_validate(row.definition) if row.kind in RUNNABLE else None,
            row.author_id,
            row.created_at,
        )
        for row in rows
    ]


def load_judge(conn: Connection, judge_version_id: int) -> JudgeVersion:
    return load_judges(conn, t.judge_version.c.id == fetch(conn, t.judge_version, judge_version_id).id)[0]


def _spec(ctx: Context, judge_version_id: int) -> JudgeSpec:
    with ctx.db.read() as conn:
        return load_judge(conn, judge_version_id).runnable()


def _checked_name(name: str, spec: JudgeSpec) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise ReviewkitError(f"Give the judge a name of up to {MAX_NAME} printable characters.")
    if re.search(r" v\d+$", name):
        raise ReviewkitError("Versions are numbered for you, so leave the version out of the name.")
    if (spec.kind == "baseline") != (name == BASELINE):
        raise ReviewkitError(f"The built-in baseline, and no other judge, is called “{BASELINE}”.")
    return name


def _add(conn: Connection, name: str, spec: JudgeSpec, author_id: int) -> int:
    numbers = conn.scalars(select(t.judge_version.c.number).filter_by(name=name))
    values = {"kind": spec.kind, "definition": spec.model_dump(mode="json"), "author_id": author_id}
    return add(conn, t.judge_version, name=name, number=max(numbers, default=0) + 1, **values)
