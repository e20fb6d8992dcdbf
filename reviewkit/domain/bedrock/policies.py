"""The least that a job needs from IAM and S3. They are shown, never applied."""

import re
from typing import Any

from reviewkit.domain.bedrock.spec import Spec

CORS_ORIGIN = "https://mturk-console-template-preview-hooks.s3.amazonaws.com"
PURPOSES = {
    "role-policy": "Permissions of the job’s role",
    "trust-policy": "Trust policy of the job’s role",
    "caller-policy": "Permissions of whoever runs reviewkit",
    "cors-rules": "CORS rule to add to those of the bucket",
}
_PROFILE = re.compile(r"[a-z-]{2,8}\.(?=[a-z0-9-]+\.[a-z])")


def policies(spec: Spec) -> dict[str, Any]:
    """By the keys of PURPOSES."""
    _, partition, _, _, account, _ = spec.role_arn.split(":", 5)
    place = f"{spec.job_region or '*'}:{account}"
    bedrock, bucket = f"arn:{partition}:bedrock:{place}", f"arn:{partition}:s3:::{spec.bucket}"
    folder = f"arn:{partition}:s3:::{spec.s3_uri.removeprefix('s3://').rstrip('/')}/*"
    base, human = spec.knowledge_base, spec.job_type == "human"
    names = [] if human else [spec.evaluator, *([base.generator] if base and base.generator else [])]
    models = sorted({arn for name in names for arn in _model_arns(name, bedrock)})

    storage = (
        "GetObject PutObject ListBucket GetBucketLocation AbortMultipartUpload ListBucketMultipartUploads"
    )
    role = [_allow("s3", storage, bucket, f"{bucket}/*")]
    caller = [
        _allow(
            "bedrock",
            "CreateEvaluationJob GetEvaluationJob StopEvaluationJob",
            f"{bedrock}:evaluation-job/*",
            *models,
        ),
        _allow("bedrock", "ListEvaluationJobs", "*"),
        _allow("s3", "GetObject PutObject ListBucket" + " GetBucketCORS" * human, bucket, folder),
        _allow("iam", "PassRole", spec.role_arn),
    ]
    jobs = {
        "StringEquals": {"aws:SourceAccount": account},
        "ArnLike": {"aws:SourceArn": f"{bedrock}:evaluation-job/*"},
    }
    trust = [{**_trust("bedrock"), "Condition": jobs}]
    if models:
        invoke = "InvokeModel InvokeModelWithResponseStream CreateModelInvocationJob StopModelInvocationJob"
        role.append(_allow("bedrock", f"{invoke} GetInferenceProfile", *models))
    if base:
        actions = "Retrieve" + " RetrieveAndGenerate" * bool(base.generator)
        role.append(_allow("bedrock", actions, f"{bedrock}:knowledge-base/{base.id}"))
    if base and base.guardrail:
        role.append(
            _allow("bedrock", "ApplyGuardrail", f"{bedrock}:guardrail/{base.guardrail.split(':')[0]}")
        )
    if human:
        loops = "StartHumanLoop DescribeHumanLoop StopHumanLoop DeleteHumanLoop DescribeFlowDefinition"
        role.append(_allow("sagemaker", loops, "*"))
        flows = "DescribeFlowDefinition ListWorkteams" + " CreateFlowDefinition" * bool(spec.work_team)
        caller.append(_allow("sagemaker", flows, "*"))
    if spec.work_team:
        trust.append(_trust("sagemaker"))
    statements = {"role-policy": role, "trust-policy": trust, "caller-policy": caller}
    found: dict[str, Any] = {
        name: {"Version": "2012-10-17", "Statement": s} for name, s in statements.items()
    }
    return found | (
        {"cors-rules": [{"AllowedMethods": ["GET"], "AllowedOrigins": [CORS_ORIGIN]}]} if human else {}
    )


def _model_arns(name: str, bedrock: str) -> list[str]:
    """A profile needs its model too, in every Region that it routes to."""
    _, partition, _, region, _ = bedrock.split(":")
    model = name.rpartition("/")[2]
    if prefix := _PROFILE.match(model):
        profile = name if name.startswith("arn:") else f"{bedrock}:inference-profile/{model}"
        return [profile, f"arn:{partition}:bedrock:*::foundation-model/{model[prefix.end() :]}"]
    return [
        name if name.startswith("arn:") else f"arn:{partition}:bedrock:{region}::foundation-model/{model}"
    ]


def _allow(service: str, actions: str, *resources: str) -> dict[str, Any]:
    return {
        "Effect": "Allow",
        "Action": [f"{service}:{a}" for a in actions.split()],
        "Resource": list(resources),
    }


def _trust(service: str) -> dict[str, Any]:
    return {
        "Effect": "Allow",
        "Principal": {"Service": f"{service}.amazonaws.com"},
        "Action": "sts:AssumeRole",
    }
