"""Chat Completions on any OpenAI-compatible server, such as Ollama or vLLM."""

import json
import re
from collections.abc import Set
from typing import Any

import openai

from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.settings import Endpoint
from reviewkit.providers.errors import Blocked, Busy, ServiceError
from reviewkit.providers.models import TIMEOUT_SECONDS, Reply, Schema, Send

RETRIES = 2
OPTIONAL = {
    "temperature": ("temperature",),
    "JSON schema": ("response_format", "response format", "json_schema", "json schema", "structured output"),
    "max_tokens": ("max_tokens",),  # then sent under its newer name
}
_FAULTS = {"length": "cut_off", "content_filter": "refused", "error": "error"}
_UNKNOWN_MODEL = re.compile(r"model_not_found|invalid model|unknown model|not a valid model", re.IGNORECASE)


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """The SDK would add headers from OPENAI_* variables, which are meant for another server."""
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "reviewkit"}


def sender(spec: JudgeSpec, endpoint: Endpoint) -> Send:
    key = endpoint.api_key.get_secret_value().strip() if endpoint.api_key else ""
    variable = f"REVIEWKIT_ENDPOINTS__{spec.endpoint.upper()}"
    if not re.fullmatch(r"https?://[^\s/]+\S*", endpoint.url):
        raise Blocked(f"{variable}__URL must be an address such as http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise Blocked(f"{variable}__API_KEY holds a character that no key has. Copy the key again.")
    # Given no key at all, the SDK would take one from the environment.
    client = _Client(
        base_url=endpoint.url,
        api_key="unused",
        admin_api_key="",
        max_retries=RETRIES,
        timeout=openai.Timeout(TIMEOUT_SECONDS, connect=10),
    )
    headers: dict[str, Any] = {"Authorization": f"Bearer {key}" if key else openai.omit}
    failed = f"Could not call the model {spec.model} at the endpoint “{spec.endpoint}”"

    def send(prompt: str, schema: Schema, dropped: Set[str]) -> Reply:
        body = _request(spec, prompt, schema, dropped)
        try:
            return _reply(
                client.post("/chat/completions", cast_to=bytes, body=body, options={"headers": headers})
            )
        except openai.APIStatusError as error:
            raise _refusal(failed, variable, error, key) from None
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ == "ReadTimeout":
                raise ServiceError(
                    f"{failed}: it did not answer in time. Make fewer calls at once."
                ) from None
            raise Blocked(
                f"{failed}: it cannot be reached. Start the server, or check {variable}__URL."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ServiceError(
                f"{failed}: its answer was not a chat completion. "
                f"Check {variable}__URL, which usually ends in /v1."
            ) from None

    return send


def _request(spec: JudgeSpec, prompt: str, schema: Schema, dropped: Set[str]) -> dict[str, Any]:
    body: dict[str, Any] = {"model": spec.model, "messages": [{"role": "user", "content": prompt}]}
    body["max_completion_tokens" if "max_tokens" in dropped else "max_tokens"] = spec.max_tokens
    if "temperature" not in dropped:
        body["temperature"] = spec.temperature
    if schema and "JSON schema" not in dropped:
        described = {"name": "verdict", "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return body


def _reply(body: bytes) -> Reply:
    completion = json.loads(body)
    choice, usage = completion["choices"][0], completion.get("usage") or {}
    refusal, content = choice["message"].get("refusal"), choice["message"].get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    fault = "refused" if refusal else _FAULTS.get(choice.get("finish_reason"), "")
    tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
    return Reply(str(refusal or content), fault, *tokens)


def _refusal(failed: str, variable: str, error: openai.APIStatusError, key: str) -> ServiceError:
    status = error.status_code
    if status in (401, 403):  # the answer often quotes a part of the key
        return Blocked(
            f"{failed}: access was refused. Check {variable}__API_KEY, and that it may use this model."
        )
    said = str(error.body.get("message") or error.body if isinstance(error.body, dict) else error.body)
    for secret in filter(None, (key, error.request.url.password)):
        said = said.replace(secret, "[key]")
    said = said[:1_000]
    kind: type[ServiceError] = ServiceError
    advice = ""
    if status in (404, 405) or _UNKNOWN_MODEL.search(f"{error.code} {said}"):
        kind, advice = Blocked, f" Check the model's name, and {variable}__URL, which usually ends in /v1."
    elif status == 402 or error.code == "insufficient_quota":
        kind, advice = Blocked, " The account has run out of credit. Add some."
    elif status in (429, 502, 503, 504, 529):
        kind, advice = Busy, " It is throttling requests or is busy. Wait, or make fewer calls at once."
    return kind(f"{failed}.{advice} It answered {status}: {said}", code=str(status), detail=said)
