"""AWS on loopback: moto for S3 and STS, and strict fakes of Bedrock's jobs and SageMaker's flows.

A job stays in progress until the test calls `finish`, or until it is first read if `prompt` is set.
"""

import functools
import json
import logging
import random
import uuid
from contextlib import contextmanager

import boto3
import botocore.loaders
import pytest

from reviewkit.domain.bedrock.spec import Spec
from reviewkit.services.bedrock import advance, planning, submissions
from tests.fakes.bedrock_rows import Job, require
from tests.fakes.bedrock_service import FakeService, Refusal, one_a_page

ACCOUNT = "123456789012"  # moto's
ROLE = f"arn:aws:iam::{ACCOUNT}:role/evaluation"
TEAM = f"arn:aws:sagemaker:us-east-1:{ACCOUNT}:workteam/private-crowd/experts"
FLOW = f"arn:aws:sagemaker:us-east-1:{ACCOUNT}:flow-definition/existing"
EVALUATOR = "amazon.nova-pro-v1:0"

# Each new client would read the service models again, which would take most of a test's time.
_loader = functools.cache(botocore.loaders.create_loader)


@functools.cache
def moto_url():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    return f"http://127.0.0.1:{server.get_host_and_port()[1]}"


@functools.cache
def s3():
    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    return boto3.Session(region_name="us-east-1", **keys).client("s3", endpoint_url=moto_url())


class FakeSageMaker(FakeService):
    service = "sagemaker"
    also = ("AWS/Bedrock/Evaluation",)

    def __init__(self):
        super().__init__()
        self.flows = {"existing": {"FlowDefinitionStatus": "Active"}}

    def create_flow_definition(self, request):
        name = request["FlowDefinitionName"]
        if name in self.flows:
            raise Refusal("It exists.", "ResourceInUse")
        self.flows[name] = request | {"FlowDefinitionStatus": "Initializing"}
        return {"FlowDefinitionArn": FLOW.replace("existing", name)}

    def describe_flow_definition(self, request):
        if not (flow := self.flows.get(request["FlowDefinitionName"])):
            raise Refusal("No such flow definition.", "ResourceNotFound")
        self.flows[request["FlowDefinitionName"]] = flow | {"FlowDefinitionStatus": "Active"}
        return flow

    def list_workteams(self, request):
        return one_a_page(
            [{"WorkteamArn": f"{TEAM}-other"}, {"WorkteamArn": TEAM}], request, "Workteams", "NextToken"
        )


class FakeBedrock(FakeService):
    """`script(metric, seen)` rates, and `drops(row)` says which rows go missing."""

    service = "bedrock"
    also = ("General",)

    def __init__(self, sagemaker):
        super().__init__()
        self.sagemaker, self.jobs, self.prompt = sagemaker, {}, True
        self.script, self.drops = lambda metric, seen: 1, lambda row: False
        self.bucket = f"evaluations-{uuid.uuid4().hex[:8]}"
        self.s3_uri = f"s3://{self.bucket}/jobs"
        s3().create_bucket(Bucket=self.bucket)

    @property
    def env(self):
        return (
            super().env
            | self.sagemaker.env
            | {f"AWS_ENDPOINT_URL_{name}": moto_url() for name in ("S3", "STS")}
        )

    def create_evaluation_job(self, request):
        for arn, job in self.jobs.items():
            if job.request["clientRequestToken"] == request["clientRequestToken"]:
                return {"jobArn": arn}
            if job.request["jobName"] == request["jobName"]:
                raise Refusal("That name is taken.", "ConflictException")
        if ACCOUNT not in request["roleArn"]:
            raise Refusal("Cross-account pass role is not allowed.", "AccessDeniedException", 403)
        [config] = request["evaluationConfig"].values()
        if workflow := config.get("humanWorkflowConfig"):
            flow = self.sagemaker.flows.get(workflow["flowDefinitionArn"].rpartition("/")[2], {})
            require(flow.get("FlowDefinitionStatus") == "Active", "The flow definition is not active.")
        bucket, key = config["datasetMetricConfigs"][0]["dataset"]["datasetLocation"]["s3Uri"][5:].split(
            "/", 1
        )
        require(key.endswith(".jsonl"), "The dataset must be a .jsonl file.")
        lines = s3().get_object(Bucket=bucket, Key=key)["Body"].read().splitlines()
        arn = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:evaluation-job/{uuid.uuid4().hex[:12]}"
        job = Job(request, [json.loads(line) for line in lines])
        job.state = {"status": "InProgress"}
        if job.type != "human" and any(
            j.type != "human" and j.state == job.state for j in self.jobs.values()
        ):
            job.state = {"status": "Failed", "failureMessages": ["Encountered throttling exception"]}
        self.jobs[arn] = job
        return {"jobArn": arn}

    def get_evaluation_job(self, request):
        job = self._job(request)
        if self.prompt:
            self.finish()
        state = job.state
        if state["status"] == "Stopping":
            job.state = {"status": "Stopped"}
        return job.request | state | {"jobArn": request["jobIdentifier"]}

    def list_evaluation_jobs(self, request):
        jobs = [{"jobArn": arn, "jobName": job.request["jobName"]} for arn, job in self.jobs.items()]
        wanted = [job for job in jobs if request.get("nameContains", "") in job["jobName"]]
        return one_a_page(wanted, request, "jobSummaries", "nextToken")

    def stop_evaluation_job(self, request):
        if (job := self._job(request)).state["status"] != "InProgress":
            raise Refusal("It has ended.", "ConflictException")
        job.state = {"status": "Stopping"}
        return {}

    def finish(self, failure=None):
        """End every job in progress."""
        with self.lock:
            for arn, job in self.jobs.items():
                if job.state["status"] == "InProgress" and failure:
                    job.state = {"status": "Failed", "failureMessages": [failure]}
                elif job.state["status"] == "InProgress":
                    self._write(arn, job)
                    job.state = {"status": "Completed"}

    def _write(self, arn, job):
        bucket, prefix = job.request["outputDataConfig"]["s3Uri"][5:].rstrip("/").split("/", 1)
        folder = f"{prefix}/{job.request['jobName']}/{arn[-12:]}"
        lines = output_lines(job, self.script, self.drops)
        files = {f"datasets/{job.dataset['dataset']['name']}/{n}_output.jsonl": lines[n::2] for n in (0, 1)}
        for name, some in (files | {"custom_metrics/definition.jsonl": ['{"not": "a result"}']}).items():
            s3().put_object(Bucket=bucket, Key=f"{folder}/{name}", Body="\n".join(some).encode())

    def _job(self, request):
        if request["jobIdentifier"] not in self.jobs:
            raise Refusal("No such job.", "ResourceNotFoundException", 404)
        return self.jobs[request["jobIdentifier"]]

    def spec(self, job_type, **fields):
        judges = {"flow_definition": FLOW} if job_type == "human" else {"evaluator": EVALUATOR}
        return Spec.parse({"job_type": job_type, "role_arn": ROLE, "s3_uri": self.s3_uri, **judges, **fields})

    def submit(self, ctx, dataset_id, job_type, *metrics, **fields):
        return submissions.submit(
            ctx, planning.plan(ctx, dataset_id, self.spec(job_type, **fields), metrics)
        )[0]

    def run(self, ctx, *arguments, **fields):
        """Submit, and advance until it ends."""
        return settled(ctx, self.submit(ctx, *arguments, **fields))


def output_lines(job, script, drops=lambda row: False):
    lines = [json.dumps(job.output(row, script)) for row in job.rows if not drops(row)]
    random.Random(1).shuffle(lines)
    return lines


def settled(ctx, submission):
    for _ in range(3 * len(submission.jobs) + 3):
        advance(ctx, force=True)
    return submissions.find(ctx, submission.name)


@contextmanager
def fake_aws():
    with FakeSageMaker() as sagemaker, FakeBedrock(sagemaker) as bedrock:
        yield bedrock


@pytest.fixture(name="bedrock")
def bedrock_fixture(home, monkeypatch):
    monkeypatch.setattr("botocore.session.create_loader", _loader)
    with fake_aws() as fake:
        for name, value in (fake.env | {"AWS_MAX_ATTEMPTS": "1"}).items():
            monkeypatch.setenv(name, value)
        yield fake
