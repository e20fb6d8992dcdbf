"""Strict loopback fakes of AgentCore Evaluations, and synthetic spans in the form that AWS documents."""

import json
import re
import time
import uuid

import pytest

from tests.fakes.bedrock_service import FakeService, Refusal, one_a_page

SCOPE = "strands.telemetry.tracer"
PLACEHOLDERS = {
    "SESSION": {
        "context",
        "available_tools",
        "actual_tool_trajectory",
        "assertions",
        "expected_tool_trajectory",
    },
    "TRACE": {"context", "assistant_turn", "expected_response"},
    "TOOL_CALL": {"context", "available_tools", "tool_turn"},
}
BUILTINS = {
    "Builtin.GoalSuccessRate": "SESSION",
    "Builtin.TrajectoryInOrderMatch": "SESSION",
    "Builtin.Helpfulness": "TRACE",
    "Builtin.ToolSelectionAccuracy": "TOOL_CALL",
}


def turn_spans(session, number, question, tools, answer="Done."):
    """One turn of a Strands agent: each span, and then its log event. `tools` lists names."""
    trace = uuid.uuid5(uuid.NAMESPACE_OID, f"{session} {number}").hex
    records = []

    def span(n, operation, given, said, **attributes):
        ids = {"traceId": trace, "spanId": f"{trace[:12]}{n:04}", "scope": {"name": SCOPE}}
        start = 1_790_000_000 * 10**9 + number * 10**10 + n * 10**6
        times = {"startTimeUnixNano": start, "endTimeUnixNano": start + (10**5 if n else 10**9)}
        attributes |= {"gen_ai.operation.name": operation, "session.id": session, "aws.local.service": "shop"}
        body = {
            "input": {"messages": [given]},
            "output": {"messages": [{"role": "assistant", "content": said}]},
        }
        records.append(ids | times | {"name": operation, "attributes": attributes})
        records.append(ids | {"attributes": {"event.name": SCOPE, "session.id": session}, "body": body})

    asked = {"role": "user", "content": {"content": json.dumps([{"text": question}])}}
    span(0, "invoke_agent", asked, {"message": answer, "finish_reason": "end_turn"})
    for n, name in enumerate(tools, 1):
        blocks = [{"text": f"I need {name}."}, {"toolUse": {"toolUseId": f"use{n}", "name": name}}]
        span(2 * n - 1, "chat", asked, {"message": json.dumps(blocks)})
        given = {"role": "tool", "content": {"content": json.dumps({"order": n}), "id": f"use{n}"}}
        result = {"message": json.dumps([{"text": f"{name} worked."}]), "id": f"use{n}"}
        span(
            2 * n,
            "execute_tool",
            given,
            result,
            **{"gen_ai.tool.name": name, "gen_ai.tool.call.id": f"use{n}"},
        )
    return records


def new_id(name):
    return f"{name}-{uuid.uuid4().hex[:10]}"


class FakeControl(FakeService):
    service = "bedrock-agentcore-control"

    def __init__(self):
        super().__init__()
        self.online = {}
        self.evaluators = {
            id: {
                "evaluatorId": id,
                "evaluatorName": id,
                "level": level,
                "status": "ACTIVE",
                "lockedForModification": True,
            }
            for id, level in BUILTINS.items()
        }

    def create_evaluator(self, request):
        if any(each["evaluatorName"] == request["evaluatorName"] for each in self.evaluators.values()):
            raise Refusal("That name is taken.", "ConflictException", 409)
        if judge := request["evaluatorConfig"].get("llmAsAJudge"):
            used = set(re.findall(r"\{(\w+)\}", judge["instructions"]))
            if "{{" in judge["instructions"] or not used or used - PLACEHOLDERS[request["level"]]:
                raise Refusal("The instructions have invalid placeholders.")
        id = new_id(request["evaluatorName"])
        self.evaluators[id] = request | {"evaluatorId": id, "status": "ACTIVE"}
        return {"evaluatorId": id, "status": "ACTIVE"}

    def get_evaluator(self, request):
        if request["evaluatorId"] not in self.evaluators:
            raise Refusal("No such evaluator.", "ResourceNotFoundException", 404)
        return self.evaluators[request["evaluatorId"]]

    def list_evaluators(self, request):
        listed = [{k: v for k, v in x.items() if k != "evaluatorConfig"} for x in self.evaluators.values()]
        return one_a_page(listed, request, "evaluators", "nextToken")

    def update_evaluator(self, request):
        if (evaluator := self.get_evaluator(request)).get("lockedForModification"):
            raise Refusal("The evaluator is locked.", "ConflictException", 409)
        evaluator.update(request)
        return {"evaluatorId": request["evaluatorId"]}

    def create_online_evaluation_config(self, request):
        for each in request["evaluators"]:
            self.get_evaluator(each)
        id = new_id(request["onlineEvaluationConfigName"])
        self.online[id] = request | {"onlineEvaluationConfigId": id, "status": "ACTIVE"}
        state = "ENABLED" if request["enableOnCreate"] else "DISABLED"
        return self.update_online_evaluation_config(
            {"onlineEvaluationConfigId": id, "executionStatus": state}
        )

    def list_online_evaluation_configs(self, request):
        return one_a_page(list(self.online.values()), request, "onlineEvaluationConfigs", "nextToken")

    def update_online_evaluation_config(self, request):
        configuration = self.online[request["onlineEvaluationConfigId"]]
        configuration.update(request)
        on = [each for each in self.online.values() if each["executionStatus"] == "ENABLED"]
        for each in configuration["evaluators"]:
            used = any(each in other["evaluators"] for other in on)
            self.get_evaluator(each)["lockedForModification"] = used or each["evaluatorId"] in BUILTINS
        return configuration


class FakeAgentCore(FakeService):
    """`script(span)` gives the fields of a span's result, or None to leave it out. `sent` logs requests."""

    service = "bedrock-agentcore"

    def __init__(self, control):
        super().__init__()
        self.control, self.sent, self.batches = control, [], {}
        self.script = lambda span: {"value": 1.0, "label": "Yes"}

    @property
    def env(self):
        return super().env | self.control.env

    def evaluate(self, request):
        level, records = (
            self.control.get_evaluator(request)["level"],
            request["evaluationInput"]["sessionSpans"],
        )
        if not all("scope" in each and "traceId" in each for each in records):
            raise Refusal("Failed to parse span data.")
        sessions = {each["attributes"]["session.id"] for each in records}
        spans = [each for each in records if "body" not in each]
        if len(sessions) > 1 or {x["spanId"] for x in spans} != {x["spanId"] for x in records if "body" in x}:
            raise Refusal("Send one session, and each span with its event.")
        self.sent.append(request)
        key = {"TRACE": "traceId", "TOOL_CALL": "spanId"}.get(level)
        spans = [
            x for x in spans if x["name"] == ("execute_tool" if level == "TOOL_CALL" else "invoke_agent")
        ]
        if target := request.get("evaluationTarget"):
            if f"{key}s" not in target:
                raise Refusal("That target does not suit the evaluator's level.")
            spans = [each for each in spans if each[key] in target[f"{key}s"]]
        context = {"sessionId": sessions.pop()}
        results = [
            said | {"context": {"spanContext": context | ({key: span[key]} if key else {})}}
            for span in (spans if key else spans[-1:])
            if (said := self.script(span))
        ]
        return {"evaluationResults": results[-10:][::-1]}

    def start_batch_evaluation(self, request):
        id = new_id(request["batchEvaluationName"])
        self.batches[id] = request | {
            "batchEvaluationId": id,
            "status": "IN_PROGRESS",
            "createdAt": time.time(),
        }
        return self.batches[id]

    def get_batch_evaluation(self, request):
        return self.batches[request["batchEvaluationId"]]

    def list_batch_evaluations(self, request):
        return one_a_page(list(self.batches.values()), request, "batchEvaluations", "nextToken")

    def finish(self, *results):
        """End the batches in order, each with (average, evaluated, failed)."""
        for batch, (average, evaluated, failed) in zip(self.batches.values(), results, strict=True):
            said = {
                "statistics": {"averageScore": average},
                "totalEvaluated": evaluated,
                "totalFailed": failed,
            }
            summaries = [each | said for each in batch["evaluators"]]
            batch.update(status="COMPLETED", evaluationResults={"evaluatorSummaries": summaries})


@pytest.fixture(name="agentcore")
def agentcore_fixture(home, monkeypatch):
    with FakeControl() as control, FakeAgentCore(control) as fake:
        for name, value in (fake.env | {"AWS_MAX_ATTEMPTS": "1"}).items():
            monkeypatch.setenv(name, value)
        yield fake
