"""Amazon Bedrock's Converse API. A forced tool holds the reply to its schema, where the model allows one."""

import json
from collections.abc import Set
from typing import Any

from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.runs import MAX_CONCURRENCY
from reviewkit.providers import aws
from reviewkit.providers.models import TIMEOUT_SECONDS, Reply, Schema, Send

OPTIONAL = {
    "temperature": ("temperature",),
    "forced tool": ("tool_choice", "toolchoice", "toolconfig", "support tool use"),
}
_TOOL = "give_verdict"
_FAULTS = {
    "end_turn": "",
    "tool_use": "",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "guardrail_intervened": "refused",
    "content_filtered": "refused",
}


def sender(spec: JudgeSpec) -> Send:
    client = aws.client(
        "bedrock-runtime", spec.region, max_pool_connections=MAX_CONCURRENCY, read_timeout=TIMEOUT_SECONDS
    )

    def send(prompt: str, schema: Schema, dropped: Set[str]) -> Reply:
        request: dict[str, Any] = {
            "modelId": spec.model,
            "messages": [{"role": "user", "content": [{"text": prompt}]}],
            "inferenceConfig": {"maxTokens": spec.max_tokens},
        }
        if "temperature" not in dropped:
            request["inferenceConfig"]["temperature"] = spec.temperature
        if schema and "forced tool" not in dropped:
            tool = {"name": _TOOL, "description": "Record your verdict.", "inputSchema": {"json": schema}}
            request["toolConfig"] = {"tools": [{"toolSpec": tool}], "toolChoice": {"tool": {"name": _TOOL}}}
        with aws.explained(f"call the model {spec.model}", client.meta.region_name):
            return _reply(client.converse(**request))

    return send


def _reply(response: dict[str, Any]) -> Reply:
    blocks = response.get("output", {}).get("message", {}).get("content", [])
    texts = [block["text"] for block in blocks if "text" in block]
    texts += [json.dumps(b["toolUse"].get("input"), ensure_ascii=False) for b in blocks if "toolUse" in b]
    usage = response.get("usage", {})
    read = sum(usage.get(key, 0) for key in ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"))
    fault = _FAULTS.get(response.get("stopReason", ""), "unreadable")
    return Reply("\n".join(texts), fault, read, usage.get("outputTokens"))
