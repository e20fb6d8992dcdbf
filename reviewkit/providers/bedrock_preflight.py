"""Checks of an AWS account that only read, and cost nothing."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from reviewkit.domain.bedrock.checks import Finding
from reviewkit.domain.bedrock.policies import CORS_ORIGIN
from reviewkit.domain.bedrock.spec import Account
from reviewkit.providers.bedrock_jobs import Aws
from reviewkit.providers.errors import ServiceError


def examine(account: Account) -> list[Finding]:
    """An error is something that would stop a job. What could not be checked is only a warning."""
    aws = Aws(account.job_region)
    try:
        region = aws.region
        with aws.calling("sts", "find out whose credentials these are") as sts:
            caller = sts.get_caller_identity()
    except ServiceError as error:
        return [Finding("error", str(error))]
    checks: list[Callable[[], Finding]] = [lambda: _jobs(aws)]
    if account.role_arn:
        checks.append(lambda: _role(account.role_arn, caller["Account"]))
    if account.s3_uri:
        checks.append(lambda: _bucket(aws, account.bucket))
    if account.flow_definition or account.work_team:
        checks.append(lambda: _workers(aws, account))
        checks += [lambda: _cors(aws, account.bucket)] * bool(account.s3_uri)
    return [Finding("ok", f"Signed in as {caller['Arn']}, in {region}."), *map(_outcome, checks)]


def _outcome(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except ServiceError as error:
        return Finding(
            "error" if error.code in ("NoSuchBucket", "ResourceNotFound") else "warning", str(error)
        )


def _jobs(aws: Aws) -> Finding:
    with aws.calling("bedrock", "list the evaluation jobs") as bedrock:
        bedrock.list_evaluation_jobs(maxResults=1)
    return Finding("ok", "Bedrock’s evaluation jobs can be listed.")


def _role(arn: str, caller: str) -> Finding:
    if (owner := arn.split(":")[4]) != caller:
        return Finding(
            "error",
            f"The role is in account {owner}, but you are signed in to {caller}. Use a role of {caller}.",
        )
    return Finding(
        "ok", "The role is in your account. Its policies were not read: compare them with the plan’s."
    )


def _bucket(aws: Aws, bucket: str) -> Finding:
    try:
        with aws.calling("s3", f"open the bucket {bucket}") as s3:
            region = s3.head_bucket(Bucket=bucket).get("BucketRegion")
    except ServiceError as error:
        if error.code in ("404", "NoSuchBucket"):
            return Finding("error", f"There is no bucket called {bucket}. Check the S3 URI, or create it.")
        if error.code == "403":
            return Finding(
                "warning", f"You may not list the bucket {bucket}. Reading results needs s3:ListBucket."
            )
        raise
    if region and region != aws.region:
        return Finding(
            "error",
            f"The bucket {bucket} is in {region}, but the job is in {aws.region}. Use one Region for both.",
        )
    return Finding("ok", f"The bucket {bucket} can be reached.")


def _workers(aws: Aws, account: Account) -> Finding:
    if account.flow_definition:
        status = aws.flow(account.flow_definition.rpartition("/")[2])["FlowDefinitionStatus"]
        if status != "Active":
            return Finding(
                "error", f"The flow definition is not active but {status}. Wait, or choose another."
            )
        return Finding("ok", "The flow definition is active.")
    if account.work_team not in (teams := aws.work_teams()):
        known = ", ".join(teams) or "none; the Bedrock console can make one from e-mail addresses"
        return Finding("error", f"There is no such work team. Work teams: {known}.")
    return Finding("ok", "The work team exists.")


def _cors(aws: Aws, bucket: str) -> Finding:
    try:
        with aws.calling("s3", f"read the CORS rules of the bucket {bucket}") as s3:
            rules = s3.get_bucket_cors(Bucket=bucket)["CORSRules"]
    except ServiceError as error:
        if error.code != "NoSuchCORSConfiguration":
            raise
        rules = []
    origins = [
        origin for rule in rules if "GET" in rule["AllowedMethods"] for origin in rule["AllowedOrigins"]
    ]
    if any(fnmatchcase(CORS_ORIGIN, origin) for origin in origins):
        return Finding("ok", "The bucket has the CORS rule that workers need.")
    return Finding("warning", f"Workers may see nothing until the plan’s CORS rule is added to {bucket}.")
