"""The calls that scoring a dataset in AgentCore would take. Nothing here writes or costs money."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import batches
from reviewkit.domain.agentcore import Evaluator, level_of
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import MODES
from reviewkit.formats.cells import count
from reviewkit.providers.agentcore import MAX_TARGETS, AgentCore
from reviewkit.services.agents.evaluators import judge_id, resolve
from reviewkit.services.agents.reading import Reading
from reviewkit.services.agents.traces import load_spans, load_turns
from reviewkit.services.agents.trajectories import load_matches
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.rubrics import PublishedCriterion

NO_SPANS = "no spans are stored, and AgentCore scores nothing else (import them on the Agents page)"
NO_TRUTH = "the evaluator needs ground truth that they lack"
_TAKES = {"Builtin.GoalSuccessRate": "assertions", "Builtin.Correctness": "expected_response"}


@dataclass(frozen=True)
class Request:
    dataset_id: int
    on: PublishedCriterion
    evaluator: str
    sample_id: int | None = None
    """By default, the whole dataset."""
    levels: Mapping[str, str] = field(default_factory=dict)
    """The criterion's level for each of the evaluator's own labels or values."""
    region: str = ""


class Target(NamedTuple):
    key: str
    """The subject's, which need not be stored yet."""
    id: str
    """The session, trace or span."""
    truth: dict[str, Any]


class Call(NamedTuple):
    session: str
    turns: list[int]
    """The responses whose spans are sent."""
    targets: list[Target]


@dataclass(frozen=True)
class Plan:
    request: Request
    evaluator: Evaluator
    reading: Reading
    calls: list[Call]
    left_out: dict[str, str]
    """Why each of these subjects cannot be scored."""
    done: int

    def __str__(self) -> str:
        things, targets = MODES[self.request.on.criterion.mode], sum(len(call.targets) for call in self.calls)
        said = [f"{count(len(self.calls), 'call')} to AgentCore, for {targets:,} of the {things}."]
        said += [f"{self.done:,} already have a score."] if self.done else []
        return " ".join(
            [*said, *(f"{n:,} left out: {why}." for why, n in Counter(self.left_out.values()).items())]
        )


@needs(Permission.READ)
def plan(ctx: Context, request: Request) -> Plan:
    """What this evaluator has scored before is not paid for again. What failed is tried again."""
    evaluator, criterion = resolve(AgentCore(request.region), request.evaluator), request.on.criterion
    if evaluator.level != level_of(criterion):
        raise ReviewkitError(
            f"“{criterion.name}” rates {MODES[criterion.mode]}, so it needs an evaluator of the level "
            f"{level_of(criterion)}, but {evaluator.name} is of the level {evaluator.level}."
        )
    if evaluator.status != "ACTIVE":
        raise ReviewkitError(f"{evaluator.name} is not active: AWS says {evaluator.status}. Try again later.")
    reading = Reading.of(evaluator, criterion, request.levels)
    calls, left_out, done = [], {}, 0
    with ctx.db.read() as conn:
        wanted, scored = _members(conn, request), _scored(conn, request, evaluator)
        for call, fault in _conversations(conn, request, evaluator):
            targets = [each for each in call.targets if wanted is None or each.key in wanted]
            todo = [each for each in targets if each.key not in scored]
            done += len(targets) - len(todo)
            for each in todo:
                if why := fault or (NO_TRUTH if set(evaluator.needs) - each.truth.keys() else ""):
                    left_out[each.key] = why
            todo = [each for each in todo if each.key not in left_out]
            calls += [call._replace(targets=list(some)) for some in batches(todo, MAX_TARGETS)]
    return Plan(request, evaluator, reading, calls, left_out, done)


def _conversations(conn: Connection, request: Request, evaluator: Evaluator) -> Iterator[tuple[Call, str]]:
    """Each with all of its targets, and why it cannot be sent."""
    mode, spans = request.on.criterion.mode, load_spans(conn, request.dataset_id)
    sessions: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
    for turn in load_turns(conn, request.dataset_id).itertuples():
        sessions[str(turn.group), str(turn.system)].append(turn)
    truths = _truths(conn, request, evaluator)
    for (session, _), turns in sessions.items():
        faults = (spans[turn.Index][0] if turn.Index in spans else NO_SPANS for turn in turns)
        fault = next(filter(None, faults), "")
        if mode == "conversation":
            targets = [Target(f"{x.Index} {mode}", session, truths[x.Index]) for x in turns if x.last]
        elif mode == "single":
            targets = [Target(str(x.Index), x.item_id, truths[x.Index]) for x in turns]
        else:
            targets = [
                Target(f"{x.Index} {mode} {n + 1}", "" if fault else spans[x.Index][1][n], {})
                for x in turns
                for n in range(x.tool_call_count)
            ]
        why = fault if fault in ("", NO_SPANS) else f"the spans are not valid sessionSpans, as {fault}"
        yield Call(session, [turn.Index for turn in turns], targets), why


def _truths(conn: Connection, request: Request, evaluator: Evaluator) -> defaultdict[int, dict[str, Any]]:
    """By response id and placeholder: the ground truth that this evaluator reads."""
    wanted = set(evaluator.needs)
    if "reference" in request.on.criterion.evidence and evaluator.base in _TAKES:
        wanted.add(_TAKES[evaluator.base])
    if "codeBased" in evaluator.config and not evaluator.builtin:
        wanted = (
            {"expected_response"}
            if evaluator.level == "TRACE"
            else {"assertions", "expected_tool_trajectory"}
        )
    truths: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    query = (
        select(t.response.c.id, t.item.c.reference_answers)
        .join(t.item)
        .filter_by(dataset_id=request.dataset_id)
    )
    for id, references in conn.execute(query) if wanted else ():
        truths[id] |= {name: references for name in wanted - {"expected_tool_trajectory"} if references}
    if "expected_tool_trajectory" in wanted:
        found = {x.response_id: x for x in load_matches(conn, request.dataset_id).trajectories}
        for (group, _), turns in load_turns(conn, request.dataset_id).groupby(["group", "system"]):
            ids = turns.index.tolist()
            parts = ids[-1:] if ids[-1] in found and found[ids[-1]].id == group else ids
            if all(id in found for id in parts):
                truths[ids[-1]]["expected_tool_trajectory"] = [n for id in parts for n in found[id].expected]
    return truths


def _members(conn: Connection, request: Request) -> set[str] | None:
    if request.sample_id is None:
        return None
    sample, mode = fetch(conn, t.sample, request.sample_id), request.on.criterion.mode
    if (sample.dataset_id, sample.mode) != (request.dataset_id, mode):
        raise ReviewkitError(f"“{sample.name}” is not a sample of this dataset’s {MODES[mode]}.")
    query = select(t.subject.c.key).join(t.sample_member).filter_by(sample_id=sample.id)
    return set(conn.scalars(query))


def _scored(conn: Connection, request: Request, evaluator: Evaluator) -> set[str]:
    query = select(t.subject.c.key).select_from(t.subject.join(t.rating).join(t.run))
    query = query.where(
        t.subject.c.dataset_id == request.dataset_id, t.rating.c.criterion_id == request.on.id
    )
    judge = t.run.c.judge_version_id == judge_id(conn, evaluator, request.levels)
    return set(conn.scalars(query.where(judge, t.rating.c.outcome == "scored")))
