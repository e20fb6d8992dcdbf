"""Scoring an agent's own traffic in CloudWatch: two past windows in batches, or live as it comes."""

from datetime import UTC, datetime
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from reviewkit.domain.agentcore import MAX_NAME, BatchResult, Configuration, Evaluator, name_faults
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.model import Model
from reviewkit.domain.permissions import Permission
from reviewkit.providers.agentcore import AgentCore
from reviewkit.services.agents.evaluators import resolve
from reviewkit.services.context import Context, audit, needs


class Traffic(Model):
    name: str
    service: str = Field(min_length=1)
    log_groups: tuple[str, ...] = Field(min_length=1, max_length=10)
    evaluators: tuple[str, ...] = Field(min_length=1, max_length=25)
    region: str = ""

    @property
    def logs(self) -> dict[str, Any]:
        return {"serviceNames": [self.service], "logGroupNames": list(self.log_groups)}


class Windows(Traffic):
    """Times that name no zone are in UTC."""

    evaluators: tuple[str, ...] = Field(min_length=1, max_length=10)
    before: tuple[datetime, datetime]
    after: tuple[datetime, datetime]

    @field_validator("before", "after")
    @classmethod
    def _zoned(cls, window: tuple[datetime, ...]) -> tuple[datetime, ...]:
        return tuple(time.replace(tzinfo=time.tzinfo or UTC) for time in window)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.before[0] < self.before[1] <= self.after[0] < self.after[1]:
            raise ValueError("Each window must end after it starts, and the first before the second starts.")
        return self


class Online(Traffic):
    role_arn: str = Field(min_length=1)
    percent: float = Field(default=10, ge=0.01, le=100)
    enabled: bool = True


@needs(Permission.EDIT)
def start_batches(ctx: Context, windows: Windows) -> list[str]:
    """Returns the names of the two batches."""
    service = AgentCore(windows.region)
    ids = [each.id for each in _usable(service, windows, MAX_NAME - len("_before"))]
    started: list[str] = []
    for side, window in (("before", windows.before), ("after", windows.after)):
        name = f"{windows.name}_{side}"
        try:
            id = service.start_batch(name, ids, windows.logs, window)
        except ReviewkitError as error:
            raise ReviewkitError(" ".join([str(error), *(f"{x} has started." for x in started)])) from None
        with ctx.db.write() as conn:
            audit(conn, ctx, "agent.batch.start", id, evaluators=ids)
        started.append(name)
    return started


@needs(Permission.READ)
def list_batches(ctx: Context, region: str = "") -> list[BatchResult]:
    return AgentCore(region).batches()


@needs(Permission.READ)
def find_batch(ctx: Context, name: str, region: str = "") -> BatchResult:
    """By id, or the newest of that name."""
    service = AgentCore(region)
    if "-" not in name:
        known = {each.name: each.id for each in reversed(service.batches())}
        if name not in known:
            raise NotFound(f"There is no batch called “{name}”. Batches: {', '.join(known) or 'none yet'}.")
        name = known[name]
    return service.batch(name)


@needs(Permission.EDIT)
def create_online(ctx: Context, online: Online) -> str:
    """Returns a sentence that says what now exists."""
    service = AgentCore(online.region)
    ids = [each.id for each in _usable(service, online, MAX_NAME)]
    made = service.create_online(
        {
            "onlineEvaluationConfigName": online.name,
            "rule": {"samplingConfig": {"samplingPercentage": online.percent}},
            "dataSourceConfig": {"cloudWatchLogs": online.logs},
            "evaluators": [{"evaluatorId": id} for id in ids],
            "evaluationExecutionRoleArn": online.role_arn,
            "enableOnCreate": online.enabled,
        }
    )
    id = made["onlineEvaluationConfigId"]
    with ctx.db.write() as conn:
        audit(conn, ctx, "agent.online.create", id, evaluators=ids, percent=online.percent)
    if reason := made.get("failureReason"):
        raise ReviewkitError(f"AWS could not set up {id}: {reason}")
    logs = made.get("outputConfig", {}).get("cloudWatchConfig", {}).get("logGroupName")
    state = "on" if made["executionStatus"] == "ENABLED" else "off"
    return f"Created {id}, which is {state}. Its scores go to {logs or 'CloudWatch Logs'}."


@needs(Permission.READ)
def list_configurations(ctx: Context, region: str = "") -> list[Configuration]:
    """All in the account, wherever they were created."""
    return AgentCore(region).configurations()


@needs(Permission.EDIT)
def turn(ctx: Context, name: str, region: str = "", *, on: bool) -> str:
    """Turn the online configuration with this name or id on or off. Returns a sentence on how it stands."""
    service, state = AgentCore(region), "on" if on else "off"
    known = service.configurations()
    if not (found := next((each for each in known if name in (each.id, each.name)), None)):
        names = ", ".join(each.name for each in known) or "none in this region"
        raise NotFound(f"There is no online configuration called “{name}”. Configurations: {names}.")
    now = service.turn(found, on)
    with ctx.db.write() as conn:
        audit(conn, ctx, f"agent.online.{state}", found.id)
    if now.on == on and now.status == "ACTIVE":
        return f"{now.name} is {state}."
    if now.status == "UPDATING":
        return f"AWS is turning {now.name} {state}. Check in a minute that it has."
    stands = f"AWS reports {now.name} as {'on' if now.on else 'off'}, with the status {now.status}."
    raise ReviewkitError(f"{stands} {now.failure}".strip())


def _usable(service: AgentCore, traffic: Traffic, longest_name: int) -> list[Evaluator]:
    for fault in name_faults(traffic.name, longest_name):
        raise ReviewkitError(fault)
    found = [resolve(service, name) for name in dict.fromkeys(traffic.evaluators)]
    if needy := [f"{each.name} needs {{{each.needs[0]}}}" for each in found if each.needs]:
        raise ReviewkitError(
            f"An agent’s own traffic has no ground truth, but {', and '.join(needy)}. "
            "Leave it out, or create an evaluator without that placeholder."
        )
    return found
