"""AgentCore Evaluations: its control plane for evaluators, and its data plane for scores."""

import threading
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from reviewkit.domain.agentcore import Average, BatchResult, Configuration, Evaluator
from reviewkit.providers import aws

MAX_TARGETS = 10
"""Of a call that names more, or none, only the last ten results come back."""
MAX_SPANS = 20_000

Json = dict[str, Any]
_CONTROL, _DATA = "bedrock-agentcore-control", "bedrock-agentcore"


class AgentCore:
    def __init__(self, region: str = "") -> None:
        self._region = region.strip()
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()

    def evaluators(self) -> list[Evaluator]:
        listed = self._all(_CONTROL, "list_evaluators", "list the evaluators", "evaluators")
        return [_evaluator(each) for each in listed]

    def evaluator(self, id: str) -> Evaluator:
        return _evaluator(self._call(_CONTROL, "get_evaluator", f"read the evaluator {id}", evaluatorId=id))

    def create(self, request: Json) -> str:
        return str(self._call(_CONTROL, "create_evaluator", "create the evaluator", **request)["evaluatorId"])

    def update(self, id: str, config: Json) -> None:
        self._call(
            _CONTROL, "update_evaluator", "change the evaluator", evaluatorId=id, evaluatorConfig=config
        )

    def evaluate(self, evaluator_id: str, spans: list[Json], options: Json) -> list[Json]:
        request = {"evaluatorId": evaluator_id, "evaluationInput": {"sessionSpans": spans}, **options}
        return list(self._call(_DATA, "evaluate", "score a conversation", **request)["evaluationResults"])

    def start_batch(
        self, name: str, evaluator_ids: Sequence[str], logs: Json, window: tuple[datetime, datetime]
    ) -> str:
        within = {"filterConfig": {"timeRange": {"startTime": window[0], "endTime": window[1]}}}
        started = self._call(
            _DATA,
            "start_batch_evaluation",
            f"start the batch {name}",
            batchEvaluationName=name,
            evaluators=[{"evaluatorId": id} for id in evaluator_ids],
            dataSourceConfig={"cloudWatchLogs": logs | within},
        )
        return str(started["batchEvaluationId"])

    def batches(self) -> list[BatchResult]:
        """Newest first, and without their windows."""
        listed = self._all(_DATA, "list_batch_evaluations", "list the batches", "batchEvaluations")
        return [_batch(each) for each in sorted(listed, key=lambda each: each["createdAt"], reverse=True)]

    def batch(self, id: str) -> BatchResult:
        return _batch(self._call(_DATA, "get_batch_evaluation", f"read the batch {id}", batchEvaluationId=id))

    def create_online(self, request: Json) -> Json:
        return self._call(
            _CONTROL, "create_online_evaluation_config", "create the online configuration", **request
        )

    def configurations(self) -> list[Configuration]:
        action = "list the online configurations"
        listed = self._all(_CONTROL, "list_online_evaluation_configs", action, "onlineEvaluationConfigs")
        return [_configuration(each["onlineEvaluationConfigName"], each) for each in listed]

    def turn(self, configuration: Configuration, on: bool) -> Configuration:
        said = self._call(
            _CONTROL,
            "update_online_evaluation_config",
            f"turn {configuration.name} {'on' if on else 'off'}",
            onlineEvaluationConfigId=configuration.id,
            executionStatus="ENABLED" if on else "DISABLED",
        )
        return _configuration(configuration.name, said)

    def _call(self, service: str, operation: str, action: str, /, **request: Any) -> Json:
        with self._lock:
            if service not in self._clients:
                self._clients[service] = aws.client(service, self._region, read_timeout=300)
        with aws.explained(action, self._region):
            return dict(getattr(self._clients[service], operation)(**request))

    def _all(self, service: str, operation: str, action: str, key: str) -> list[Json]:
        pages = [self._call(service, operation, action)]
        while token := pages[-1].get("nextToken"):
            pages.append(self._call(service, operation, action, nextToken=token))
        return [each for page in pages for each in page[key]]


def _evaluator(said: Json) -> Evaluator:
    locked, config = said.get("lockedForModification", False), said.get("evaluatorConfig", {})
    return Evaluator(
        said["evaluatorId"], said["evaluatorName"], said.get("level", ""), said["status"], locked, config
    )


def _configuration(name: str, said: Json) -> Configuration:
    on = said["executionStatus"] == "ENABLED"
    return Configuration(
        said["onlineEvaluationConfigId"], name, on, said["status"], said.get("failureReason", "")
    )


def _batch(said: Json) -> BatchResult:
    averages = {}
    for each in said.get("evaluationResults", {}).get("evaluatorSummaries", ()):
        name = " ".join(filter(None, (each.get("evaluatorId"), each.get("evaluationDimensionName"))))
        scored = each.get("totalEvaluated", 0)
        score = each.get("statistics", {}).get("averageScore") if scored else None
        averages[name] = Average(score, scored, each.get("totalFailed", 0))
    times = (
        said.get("dataSourceConfig", {})
        .get("cloudWatchLogs", {})
        .get("filterConfig", {})
        .get("timeRange", {})
    )
    window = " to ".join(
        f"{times[end]:%Y-%m-%d %H:%M %Z}" for end in ("startTime", "endTime") if end in times
    )
    name, errors = said["batchEvaluationName"], said.get("errorDetails", [])
    return BatchResult(said["batchEvaluationId"], name, said["status"], window, averages, errors)
