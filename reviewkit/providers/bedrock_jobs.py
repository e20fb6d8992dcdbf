"""Bedrock's evaluation jobs, the S3 objects that they read and write, and the flows that reach workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reviewkit.domain.bedrock.requests import Request, dataset_uri, with_outer_evaluator
from reviewkit.providers import aws
from reviewkit.providers.errors import ServiceError

# What AWS says, in lower case, and what to do about it.
_ADVICE = {
    "cross-account pass role": "The role must be in the same account as your credentials.",
    "passrole": "Your credentials need iam:PassRole on the job’s role.",
    "assume": "The role’s trust policy must admit bedrock.amazonaws.com. The plan has one to copy.",
    "throttling exception": "The model was throttled. Retry when nothing else uses it, or raise its quota.",
    "reference contexts and reference responses": (
        "Run the metric that uses {{reference_contexts}} in a job with no built-in metrics."
    ),
    "metric is not available": "Choose only the built-in metrics of this job type.",
    "quota": "Wait for other jobs to end, delete old ones, or ask AWS for a higher quota.",
    "s3": "Check that the bucket is in the job’s Region, and that the role has the plan’s S3 permissions.",
}
_REFUSALS = {"Validation", "AccessDenied", "ResourceNotFound", "NoSuchBucket", "Conflict"}


def advice(said: str) -> str:
    return next((step for words, step in _ADVICE.items() if words in said.casefold()), "")


def is_refusal(error: ServiceError) -> bool:
    """Whether AWS certainly did nothing, and would refuse again."""
    return error.code in _REFUSALS


class Aws:
    """One Region. Clients are made on first use, since each takes a tenth of a second."""

    def __init__(self, region: str) -> None:
        self._region = region
        self._clients: dict[str, Any] = {}

    @property
    def region(self) -> str:
        """As given, or else the one in the AWS configuration."""
        return self._region or str(self._client("bedrock").meta.region_name)

    def _client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = aws.client(service, self._region)
        return self._clients[service]

    @contextmanager
    def calling(self, service: str, action: str) -> Iterator[Any]:
        try:
            with aws.explained(action, self._region):
                yield self._client(service)
        except ServiceError as error:
            step = advice(error.detail) if service == "bedrock" else ""
            if not step and error.code == "Validation":
                step = "If that names no setting to change, run `reviewkit bedrock doctor`."
            raise type(error)(f"{error} {step}".strip(), code=error.code, detail=error.detail) from None

    def start(self, request: Request, dataset: bytes) -> str:
        """The job's ARN. Calling again with the same request starts nothing more."""
        bucket, key = _split(dataset_uri(request))
        with self.calling("s3", f"upload the dataset to the bucket {bucket}") as s3:
            s3.put_object(Bucket=bucket, Key=key, Body=dataset)
        try:
            return self._create(request)
        except ServiceError as error:
            if error.code == "Conflict" and (arn := self.find(request["jobName"])):
                return arn
            asked = error.code == "Validation" and "evaluator" in error.detail.casefold()
            if asked and (fuller := with_outer_evaluator(request)):
                return self._create(fuller)
            raise

    def _create(self, request: Request) -> str:
        with self.calling("bedrock", "create the job") as bedrock:
            return str(bedrock.create_evaluation_job(**request)["jobArn"])

    def find(self, name: str) -> str | None:
        with self.calling("bedrock", "list the evaluation jobs") as bedrock:
            pages = bedrock.get_paginator("list_evaluation_jobs").paginate(nameContains=name)
            jobs = (job for page in pages for job in page.get("jobSummaries", ()))
            return next((job["jobArn"] for job in jobs if job["jobName"] == name), None)

    def describe(self, arn: str) -> Request:
        with self.calling("bedrock", "read the job’s status") as bedrock:
            return dict(bedrock.get_evaluation_job(jobIdentifier=arn))

    def stop(self, arn: str) -> None:
        try:
            with self.calling("bedrock", "stop the job") as bedrock:
                bedrock.stop_evaluation_job(jobIdentifier=arn)
        except ServiceError as error:
            if error.code != "Conflict":  # it ended meanwhile
                raise

    def output_files(self, request: Request, arn: str) -> dict[str, bytes]:
        """By name. Jobs share an output folder, so only what is under this job's id is read."""
        folder = request["outputDataConfig"]["s3Uri"].rstrip("/")
        bucket, prefix = _split(f"{folder}/{request['jobName']}/{arn[-12:]}/")
        with self.calling("s3", f"download the results from the bucket {bucket}") as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
            keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
            keys = [key for key in keys if not key.startswith(f"{prefix}custom_metrics/")]
            found = [k for k in keys if k.endswith("_output.jsonl")] or [
                k for k in keys if k.endswith(".jsonl")
            ]
            return {k.removeprefix(prefix): s3.get_object(Bucket=bucket, Key=k)["Body"].read() for k in found}

    def flow_ready(self, request: Request) -> bool:
        """Create the flow definition unless it exists, and say whether jobs can use it yet."""
        try:
            with self.calling("sagemaker", "create the flow definition for the work team") as sagemaker:
                sagemaker.create_flow_definition(**request)
        except ServiceError as error:
            if error.code in _REFUSALS:
                step = "If this account cannot create flow definitions, give an existing one instead."
                raise ServiceError(f"{error} {step}", code=error.code) from None
            if error.code != "ResourceInUse":
                raise
        flow = self.flow(request["FlowDefinitionName"])
        if flow["FlowDefinitionStatus"] in ("Failed", "Deleting"):
            raise ServiceError(
                "The flow definition failed. Check that the role trusts sagemaker.amazonaws.com, and run the "
                f"job again. AWS said: {flow.get('FailureReason', 'nothing more')}",
                code="Validation",
            )
        return bool(flow["FlowDefinitionStatus"] == "Active")

    def flow(self, name: str) -> Request:
        with self.calling("sagemaker", f"read the flow definition {name}") as sagemaker:
            return dict(sagemaker.describe_flow_definition(FlowDefinitionName=name))

    def work_teams(self) -> list[str]:
        with self.calling("sagemaker", "list the work teams") as sagemaker:
            pages = sagemaker.get_paginator("list_workteams").paginate()
            return [team["WorkteamArn"] for page in pages for team in page["Workteams"]]


def _split(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key
