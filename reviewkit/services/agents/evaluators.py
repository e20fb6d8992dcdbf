"""Creating and changing AgentCore evaluators."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.domain.agentcore import LEVELS, MAX_NAME, Draft, Evaluator, check
from reviewkit.domain.bedrock.checks import refuse_errors
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.providers.agentcore import AgentCore
from reviewkit.services import rubrics
from reviewkit.services.context import Context, add, audit, needs
from reviewkit.services.rubrics import PublishedCriterion


@needs(Permission.READ)
def criteria(ctx: Context) -> dict[str, PublishedCriterion]:
    """What AgentCore could score, from each rubric's newest version, named `RUBRIC: CRITERION`."""
    newest = {v.rubric.name: v for v in reversed(rubrics.list_versions(ctx)) if v.published_at}
    found = [
        (name, each)
        for name, v in reversed(newest.items())
        for each in v.criteria
        if each.criterion.mode in LEVELS
    ]
    return {f"{name}: {each.criterion.name}": each for name, each in found}


@needs(Permission.READ)
def find_criterion(ctx: Context, name: str) -> PublishedCriterion:
    """The rubric may be left out where only one has a criterion of that name."""
    known = criteria(ctx)
    found = [
        x for full, x in known.items() if name.casefold() in (full.casefold(), x.criterion.name.casefold())
    ]
    if len(found) != 1:
        raise NotFound(
            f"“{name}” does not name one published criterion. Choose from: {', '.join(known) or 'none yet'}."
        )
    return found[0]


@needs(Permission.READ)
def list_evaluators(ctx: Context, region: str = "") -> list[Evaluator]:
    """Your own first."""
    return sorted(AgentCore(region).evaluators(), key=lambda each: (each.builtin, each.name))


@needs(Permission.READ)
def find(ctx: Context, name: str, region: str = "") -> Evaluator:
    return resolve(AgentCore(region), name)


def resolve(service: AgentCore, name: str) -> Evaluator:
    """By id, which has a dot or a hyphen, or by name, which has neither."""
    if not re.search(r"[.-]", name):
        known = {each.name: each.id for each in service.evaluators()}
        if name not in known:
            raise NotFound(f"There is no evaluator called “{name}”. Evaluators: {', '.join(known)}.")
        name = known[name]
    return service.evaluator(name)


@needs(Permission.EDIT)
def create(ctx: Context, draft: Draft, region: str = "") -> str:
    """Returns the evaluator's id."""
    refuse_errors(draft.check())
    if bool(draft.model) == bool(draft.lambda_arn):
        raise ReviewkitError("Name the model that will judge or a Lambda function’s ARN, but not both.")
    id = AgentCore(region).create(draft.request())
    with ctx.db.write() as conn:
        audit(conn, ctx, "agent.evaluator.create", id, criterion=draft.criterion.name)
    return id


@needs(Permission.EDIT)
def change(
    ctx: Context, name: str, region: str = "", *, instructions: str = "", model: str = ""
) -> tuple[str, bool]:
    """Returns the id of the evaluator that has the change, and whether it is a clone of a locked one."""
    service = AgentCore(region)
    old = resolve(service, name)
    if not old.instructions:
        raise ReviewkitError(f"{old.name} has no instructions of yours to change. Create a new evaluator.")
    config = deepcopy(old.config)
    judge = config["llmAsAJudge"]
    judge["instructions"] = instructions.strip() or old.instructions
    next(iter(judge["modelConfig"].values()))["modelId"] = model.strip() or old.model
    if config == old.config:
        raise ReviewkitError("Nothing differs. Give other instructions or another model.")
    refuse_errors(check(judge["instructions"], old.level))
    id = old.id
    if old.locked:
        taken, stem = {each.name for each in service.evaluators()}, re.sub(r"_v\d+$", "", old.name)
        names = (f"{stem[: MAX_NAME - 2 - len(str(n))]}_v{n}" for n in count(2))
        clone = next(name for name in names if name not in taken)
        id = service.create({"evaluatorName": clone, "level": old.level, "evaluatorConfig": config})
    else:
        service.update(id, config)
    with ctx.db.write() as conn:
        audit(conn, ctx, "agent.evaluator.change", id, cloned_from=old.id if old.locked else None)
        # The old judge is gone from AWS, so its approval must lapse now and not at the next scoring.
        if not old.locked and (versions := _versions(conn, old)):
            ensure_judge(conn, ctx, replace(old, config=config), versions[0].definition.get("levels", {}))
    return id, old.locked


def judge_id(conn: Connection, evaluator: Evaluator, levels: Mapping[str, str]) -> int | None:
    """The judge version that is this evaluator, read by these `levels`, since its last change."""
    same = _definition(evaluator, levels)
    since = takewhile(
        lambda row: row.definition.get("config") == evaluator.config, _versions(conn, evaluator)
    )
    return next((row.id for row in since if row.definition == same), None)


def ensure_judge(conn: Connection, ctx: Context, evaluator: Evaluator, levels: Mapping[str, str]) -> int:
    return judge_id(conn, evaluator, levels) or add(
        conn,
        t.judge_version,
        name=_judge_name(evaluator),
        number=len(_versions(conn, evaluator)) + 1,
        kind="bedrock",
        definition=_definition(evaluator, levels),
        author_id=ctx.person_id,
    )


def _judge_name(evaluator: Evaluator) -> str:
    return f"AgentCore {evaluator.name}"


def _definition(evaluator: Evaluator, levels: Mapping[str, str]) -> dict[str, Any]:
    return {"model": evaluator.model, "evaluator": evaluator.id, "config": evaluator.config, "levels": levels}


def _versions(conn: Connection, evaluator: Evaluator) -> Sequence[AnyRow]:
    """Newest first."""
    query = select(t.judge_version).filter_by(name=_judge_name(evaluator))
    return conn.execute(query.order_by(t.judge_version.c.id.desc())).all()
