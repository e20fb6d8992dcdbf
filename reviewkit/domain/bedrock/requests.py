"""The arguments of `create_evaluation_job` and `create_flow_definition`."""

import re
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from reviewkit.domain.bedrock.definition import safe_name
from reviewkit.domain.bedrock.human import description
from reviewkit.domain.bedrock.metrics import Metric
from reviewkit.domain.bedrock.spec import Spec, given

Request = dict[str, Any]

# AWS keeps the workers' screen in this account of its own, in every Region.
_TASK_SCREEN = "arn:{partition}:sagemaker:{region}:394669845002:human-task-ui/Evaluation"


def new_name(stem: str) -> str:
    """A job's name must be new in its account and Region. This leaves room for a part's number."""
    words = re.sub(r"[^a-z0-9]+", "-", safe_name(stem).lower())[:32].strip("-")
    return f"{words}-{datetime.now(UTC):%Y%m%d-%H%M}-{uuid.uuid4().hex[:6]}"


def source_ids(systems: Sequence[str]) -> list[str]:
    """What a job calls these systems. Its request and its rows must agree on them."""
    names = [safe_name(system, 200) for system in systems]
    return names if len(set(names)) == len(names) else [f"{name}-{n}" for n, name in enumerate(names, 1)]


def job_request(
    spec: Spec, name: str, metrics: Sequence[Metric], sources: Sequence[str], workflow: Request | None
) -> Request:
    folder = spec.s3_uri.rstrip("/")
    dataset = {
        "taskType": "Generation" if workflow else "General",
        "dataset": {"name": "reviewkit", "datasetLocation": {"s3Uri": f"{folder}/input/{name}.jsonl"}},
        # A custom metric that is not named here is skipped without a word.
        "metricNames": [metric.name for metric in metrics],
    }
    kind, config = (
        ("human", _human(metrics, workflow)) if workflow else ("automated", _automated(spec, metrics))
    )
    return {
        "jobName": name,
        "clientRequestToken": uuid.uuid4().hex,
        "roleArn": spec.role_arn,
        "applicationType": "RagEvaluation" if spec.job_type in ("rag", "retrieve") else "ModelEvaluation",
        "evaluationConfig": {kind: {"datasetMetricConfigs": [dataset], **config}},
        "inferenceConfig": _inference(spec, sources),
        "outputDataConfig": {"s3Uri": f"{folder}/output/"},
    }


def flow_request(spec: Spec, name: str) -> tuple[Request, str]:
    """The flow definition that gives a job to a work team, and the ARN that it will have."""
    _, partition, _, region, account, _ = spec.work_team.split(":", 5)
    request = {
        "FlowDefinitionName": name,
        "RoleArn": spec.role_arn,
        "OutputConfig": {"S3OutputPath": f"{spec.s3_uri.rstrip('/')}/output/"},
        "HumanLoopRequestSource": {"AwsManagedHumanLoopRequestSource": "AWS/Bedrock/Evaluation"},
        "HumanLoopConfig": {
            "WorkteamArn": spec.work_team,
            "HumanTaskUiArn": _TASK_SCREEN.format(partition=partition, region=region),
            "TaskTitle": "Rate answers",
            "TaskDescription": "Read the instructions, then rate the answers to each question.",
            "TaskCount": spec.workers or 1,
        },
    }
    return request, f"arn:{partition}:sagemaker:{region}:{account}:flow-definition/{name}"


def evaluation(request: Request) -> Request:
    """The automated or human half, whichever the job has."""
    [config] = request["evaluationConfig"].values()
    return dict(config)


def dataset_uri(request: Request) -> str:
    return str(evaluation(request)["datasetMetricConfigs"][0]["dataset"]["datasetLocation"]["s3Uri"])


def with_outer_evaluator(request: Request) -> Request | None:
    """A custom-only job with an evaluator for built-ins too, should Bedrock ask for one."""
    config = evaluation(request)
    if "customMetricConfig" not in config or "evaluatorModelConfig" in config:
        return None
    config["evaluatorModelConfig"] = config["customMetricConfig"]["evaluatorModelConfig"]
    return {**request, "evaluationConfig": {"automated": config}}


def _automated(spec: Spec, metrics: Sequence[Metric]) -> Request:
    evaluator = {"bedrockEvaluatorModels": [{"modelIdentifier": spec.evaluator}]}
    custom = [metric.definition.to_api() for metric in metrics if metric.definition]
    return given(
        evaluatorModelConfig=evaluator if len(custom) < len(metrics) else None,
        customMetricConfig=custom and {"customMetrics": custom, "evaluatorModelConfig": evaluator},
    )


def _human(metrics: Sequence[Metric], workflow: Request) -> Request:
    custom = [
        {"name": m.name, "description": description(m.criterion), "ratingMethod": m.method} for m in metrics
    ]
    return {"customMetrics": custom, "humanWorkflowConfig": workflow}


def _inference(spec: Spec, sources: Sequence[str]) -> Request:
    base = spec.knowledge_base
    if spec.job_type in ("model", "human"):
        return {"models": [{"precomputedInferenceSource": {"inferenceSourceIdentifier": s}} for s in sources]}
    if base is None:
        kind = "retrieveSourceConfig" if spec.job_type == "retrieve" else "retrieveAndGenerateSourceConfig"
        return {"ragConfigs": [{"precomputedRagSourceConfig": {kind: {"ragSourceIdentifier": sources[0]}}}]}
    search = given(numberOfResults=base.results, overrideSearchType=base.search_type, filter=base.filter)
    retrieval = {"vectorSearchConfiguration": search}
    config: Request
    if spec.job_type == "retrieve":
        config = {
            "retrieveConfig": {"knowledgeBaseId": base.id, "knowledgeBaseRetrievalConfiguration": retrieval}
        }
    else:
        settings = given(
            knowledgeBaseId=base.id,
            modelArn=base.generator,
            retrievalConfiguration=search and retrieval,
            generationConfiguration=base.generation,
        )
        config = {
            "retrieveAndGenerateConfig": {"type": "KNOWLEDGE_BASE", "knowledgeBaseConfiguration": settings}
        }
    return {"ragConfigs": [{"knowledgeBaseConfig": config}]}
