"""Scoring on demand. The scores land as a judge's run, beside the experts' ratings."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from typing import Any

import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import batches
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.ratings import Rating
from reviewkit.providers.agentcore import MAX_SPANS, AgentCore
from reviewkit.providers.errors import Blocked, Busy, ServiceError
from reviewkit.services import ledger, samples
from reviewkit.services.agents.evaluators import ensure_judge
from reviewkit.services.agents.planning import NO_TRUTH, Call, Plan, Target
from reviewkit.services.context import Context, add, audit, fetch, needs
from reviewkit.services.judges import load_judge

_AT_ONCE = 4
_SAVED_EVERY = 20
_ID = {"SESSION": "sessionId", "TRACE": "traceId", "TOOL_CALL": "spanId"}
_NO_RESULT = Rating("failed", reason="no_result", note="AgentCore returned no result for this.")


@dataclass(frozen=True)
class Scored:
    judge: str
    outcomes: dict[str, int]
    first_failure: str

    def __str__(self) -> str:
        counts = ", ".join(f"{n:,} {outcome}" for outcome, n in self.outcomes.items())
        return f"{self.judge}: {counts}." + (
            f" The first failure: {self.first_failure}" if self.first_failure else ""
        )


@needs(Permission.EDIT)
def score(ctx: Context, plan: Plan, progress: Callable[[float], object] = lambda share: None) -> Scored:
    """Scores are saved as they come, so planning again after an interruption finds only the rest."""
    if not plan.calls:
        raise ReviewkitError(f"There is nothing to score. {plan}")
    service, ratings = AgentCore(plan.request.region), list[Rating]()
    with ctx.db.write() as conn:
        run_id, judge = _run(conn, ctx, plan)
        audit(conn, ctx, "agent.score", judge, calls=len(plan.calls))
        reasons = {
            key: "no_reference" if why == NO_TRUTH else "no_spans" for key, why in plan.left_out.items()
        }
        _store(
            conn,
            plan,
            run_id,
            {key: Rating("skipped", None, reasons[key], why) for key, why in plan.left_out.items()},
        )
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for done, calls in enumerate(batches(plan.calls, _SAVED_EVERY), 1):
            asked = [pool.submit(_ask, ctx, service, plan, call) for call in calls]
            said = {key: x for each in asked if not each.exception() for key, x in each.result().items()}
            with ctx.db.write() as conn:
                _store(conn, plan, run_id, said)
            ratings += said.values()
            if error := next(filter(None, (each.exception() for each in asked)), None):
                if not isinstance(error, ServiceError):
                    raise error
                raise ReviewkitError(
                    f"{error} The {len(ratings):,} results so far are saved; score again for the rest."
                )
            progress(min(1, done * _SAVED_EVERY / len(plan.calls)))
    outcomes = Counter[str](rating.outcome for rating in ratings) + Counter(skipped=len(plan.left_out))
    return Scored(judge, dict(outcomes), next((x.note for x in ratings if x.outcome == "failed"), ""))


def _ask(ctx: Context, service: AgentCore, plan: Plan, call: Call) -> dict[str, Rating]:
    """By subject key. Raises Blocked or Busy, where the fault is not this conversation's."""
    with ctx.db.read() as conn:
        query = select(t.agent_spans.c.records).where(t.agent_spans.c.response_id.in_(call.turns))
        spans = [
            record for turn in conn.scalars(query.order_by(t.agent_spans.c.response_id)) for record in turn
        ]
    name = _ID[plan.evaluator.level]
    options: dict[str, Any] = {}
    if name != "sessionId":
        options["evaluationTarget"] = {f"{name}s": [target.id for target in call.targets]}
    if truths := [_reference(call.session, name, target) for target in call.targets if target.truth]:
        options["evaluationReferenceInputs"] = truths
    try:
        if len(spans) > MAX_SPANS:
            raise ServiceError(
                f"The conversation has more than the {MAX_SPANS:,} spans that AgentCore takes."
            )
        results = service.evaluate(plan.evaluator.id, spans, options)
    except (Blocked, Busy):
        raise
    except ServiceError as error:
        results = [{"errorMessage": str(error)}]
    said = {
        each.get("context", {}).get("spanContext", {}).get(name): plan.reading.rating(each)
        for each in results
    }
    # An error that names no target is the whole call's.
    otherwise = said[None] if None in said and said[None].outcome == "failed" else _NO_RESULT
    return {target.key: said.get(target.id, otherwise) for target in call.targets}


def _reference(session: str, name: str, target: Target) -> dict[str, Any]:
    reference: dict[str, Any] = {"context": {"spanContext": {"sessionId": session, name: target.id}}}
    if texts := target.truth.get("assertions"):
        reference["assertions"] = [{"text": text} for text in texts]
    if texts := target.truth.get("expected_response"):
        reference["expectedResponse"] = {"text": "\n\n".join(texts)}
    if "expected_tool_trajectory" in target.truth:
        reference["expectedTrajectory"] = {"toolNames": target.truth["expected_tool_trajectory"]}
    return reference


def _run(conn: Connection, ctx: Context, plan: Plan) -> tuple[int, str]:
    """The run's id, and its judge's label."""
    request = plan.request
    version_id = ensure_judge(conn, ctx, plan.evaluator, request.levels)
    run = {
        "sample_id": request.sample_id
        or samples.whole_dataset(conn, request.dataset_id, request.on.criterion.mode).id,
        "rubric_version_id": fetch(conn, t.criterion, request.on.id).rubric_version_id,
        "judge_version_id": version_id,
    }
    run_id = conn.scalar(select(t.run.c.id).filter_by(**run))
    run_id = run_id or add(conn, t.run, status="done", author_id=ctx.person_id, **run)
    return run_id, load_judge(conn, version_id).label


def _store(conn: Connection, plan: Plan, run_id: int, said: dict[str, Rating]) -> None:
    rows = [
        (id, plan.request.on.id, *astuple(said[key])[:3], said[key].note.replace("\0", ""))
        for keys in batches(list(said))
        for key, id in conn.execute(select(t.subject.c.key, t.subject.c.id).where(t.subject.c.key.in_(keys)))
    ]
    if rows:
        ledger.store_scores(
            conn, run_id, pd.DataFrame(rows, columns=["subject_id", "criterion_id", *ledger.SAID])
        )
