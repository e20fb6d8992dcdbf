"""boto3 clients, and AWS's errors as sentences that name the next step.

with aws.explained("list the evaluation jobs", region):
    aws.client("bedrock", region).list_evaluation_jobs()
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions as errors
from botocore.config import Config

from reviewkit.providers.errors import Blocked, Busy, ServiceError

_SIGN_IN = "Run `aws sso login` or `aws configure`, or set AWS_PROFILE where reviewkit runs."
_BAD_CREDENTIALS = {
    *("UnrecognizedClient", "InvalidSignature", "IncompleteSignature", "SignatureDoesNotMatch"),
    *("ExpiredToken", "InvalidToken", "InvalidClientTokenId", "InvalidAccessKeyId"),
}
_BUSY = {"Throttling", "TooManyRequests", "SlowDown", "ServiceUnavailable", "ModelNotReady"}
_NO_CREDENTIALS = (
    errors.NoCredentialsError,
    errors.PartialCredentialsError,
    errors.CredentialRetrievalError,
    errors.TokenRetrievalError,
    errors.SSOError,
)


def client(service: str, region: str = "", **config: Any) -> Any:
    """A client on the usual AWS credentials, which are read afresh. `config` is for botocore's Config."""
    options = {"connect_timeout": 10, "retries": {"mode": "standard"}, **config}
    with explained(f"use {service}", region):
        session = boto3.Session(region_name=region or os.environ.get("AWS_REGION") or None)
        return session.client(service, config=Config(**options))


@contextmanager
def explained(action: str, region: str = "") -> Iterator[None]:
    """Raise a ServiceError in place of boto3's. `action` completes the sentence "Could not …"."""
    failed = f"Could not {action}{f' in {region}' if region else ''}"
    try:
        yield
    except errors.ClientError as error:
        raise _refusal(failed, error.response) from None
    except _NO_CREDENTIALS:
        raise Blocked(f"{failed}: there are no usable AWS credentials. {_SIGN_IN}") from None
    except (errors.NoRegionError, errors.InvalidRegionError):
        raise Blocked(
            f"{failed}: it needs a Region. Name one such as us-east-1, or set AWS_REGION."
        ) from None
    except (errors.ProfileNotFound, errors.ConfigParseError) as error:
        raise Blocked(f"{failed}: {error}. Check AWS_PROFILE and your AWS configuration.") from None
    except errors.ParamValidationError as error:
        raise ServiceError(f"{failed}: {error}") from None
    except errors.ReadTimeoutError:
        raise ServiceError(f"{failed}: AWS did not answer in time. Try again.") from None
    except errors.BotoCoreError as error:  # its text can quote a header
        raise Blocked(
            f"{failed}: AWS could not be reached ({type(error).__name__}). "
            "Check the network, and that the Region is spelt correctly and offers this service."
        ) from None


def _refusal(failed: str, response: dict[str, Any]) -> ServiceError:
    """The error's `code` is AWS's, less the ending "Exception"."""
    fault = response.get("Error", {})
    code = str(fault.get("Code") or "").removesuffix("Exception")
    if code in _BAD_CREDENTIALS:  # AWS's message can quote the session token
        return Blocked(
            f"{failed}: AWS rejected the credentials. They may have expired, or the Region may not be "
            f"enabled for the account. {_SIGN_IN}",
            code=code,
        )
    detail = str(fault.get("Message") or code)[:1_000]
    kind, advice = _advice(code, detail.casefold())
    if response.get("ResponseMetadata", {}).get("HTTPStatusCode") in (429, 503) or code in _BUSY:
        kind, advice = Busy, "AWS is throttling requests or is busy. Wait, or ask AWS for a higher quota."
    sentences = f"{failed}.", advice, f"AWS said: {detail}"
    return kind(" ".join(filter(None, sentences)), code=code, detail=detail)


def _advice(code: str, said: str) -> tuple[type[ServiceError], str]:
    if "on-demand throughput" in said:
        return Blocked, "This model needs an inference profile: put us., eu., apac. or global. before its id."
    if "legacy" in said or "end of life" in said or "end of its life" in said:
        return Blocked, "The model has been retired. Choose a newer one."
    if "model identifier is invalid" in said:
        return Blocked, "Check the model's id, and that this Region offers it."
    if code == "AccessDenied" or "use case details" in said:
        return (
            Blocked,
            "Ask your AWS administrator for the IAM permission, and for access to any model named.",
        )
    if code in ("ResourceNotFound", "NoSuchBucket"):
        return Blocked, "Check the name, and that it exists in this Region."
    return ServiceError, ""
