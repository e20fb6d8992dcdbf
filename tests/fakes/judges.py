"""Loopback servers that speak Converse and Chat Completions to the real SDKs, with scripted replies.

with FakeChat(lambda prompt: verdict("Pass")) as fake:
    run = run_judge(ctx, make_judge(ctx, fake, monkeypatch), dataset_id, rubric)

A script takes the prompt's text and returns the reply's text, a `Stop` or an `Error`.
"""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.runs import Plan
from reviewkit.domain.settings import Endpoint
from tests.fakes.loopback import LoopbackServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


@dataclass(frozen=True)
class Error:
    status: int
    message: str
    code: str = "ValidationException"


@dataclass(frozen=True)
class Stop:
    """A reply that ends early. `why` is `cut_off` or `refused`."""

    why: str
    text: str = ""


@dataclass(frozen=True)
class Request:
    prompt: str
    body: dict
    headers: dict
    path: str


def verdict(label, reasoning="Scripted reasoning."):
    """The reply that the prompt asks for. For pairs: `A is better`, `Tie` or `B is better`, as shown."""
    return json.dumps({"reasoning": reasoning, "verdict": str(label)})


def section(prompt, tag):
    """The text of the item under review in `question`, `answer`, `answer_a`, `answer_b` and so on."""
    return re.findall(rf"<{tag}>\n(.*?)\n</{tag}>", prompt, re.DOTALL)[-1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with suppress(ConnectionError):  # a client was killed
            super().handle()

    def do_POST(self):
        due = time.monotonic() + self.server.latency
        if not (sent := self.rfile.read(int(self.headers["Content-Length"]))):
            return  # the caller was killed
        body = json.loads(sent)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.server.prompt_of(body), body, headers, self.path)
        self.server.requests.append(request)
        reply = self.server.refusal(body) or self.server.script(request.prompt)
        failed = isinstance(reply, Error)
        payload = json.dumps(self.server.error(reply) if failed else self.server.answer(body, reply)).encode()
        time.sleep(max(0, due - time.monotonic()))
        self.send_response(reply.status if failed else 200)
        if failed:
            self.send_header("x-amzn-ErrorType", reply.code)
            self.send_header("retry-after-ms", "1")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


class _Fake(LoopbackServer):
    """`refuses` names parts of a request that this model rejects. `requests` logs all that arrived."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, script, latency=0.0, refuses=()):
        super().__init__(_Handler)
        self.script, self.latency, self.refuses, self.requests = script, latency, refuses, []

    def refusal(self, body):
        sent = {*body, *body.get("inferenceConfig", ())}
        return next((Error(400, self.REFUSALS[part]) for part in self.refuses if part in sent), None)


class FakeConverse(_Fake):
    REFUSALS = {  # noqa: RUF012
        "temperature": "`temperature` is deprecated for this model.",
        "toolConfig": "This model doesn't support the toolConfig.toolChoice.tool field.",
    }

    @property
    def env(self):
        return {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url}

    def spec(self, **fields):
        return JudgeSpec(**{"kind": "converse", "model": "scripted", "region": "us-east-1", **fields})

    def prompt_of(self, body):
        return body["messages"][-1]["content"][0]["text"]

    def error(self, error):
        return {"message": error.message}

    def answer(self, body, reply):
        if isinstance(reply, Stop):
            block, stop = (
                {"text": reply.text},
                {"cut_off": "max_tokens", "refused": "content_filtered"}[reply.why],
            )
        else:
            block, stop = {"text": reply}, "end_turn"
            with suppress(KeyError, ValueError):
                name = body["toolConfig"]["toolChoice"]["tool"]["name"]
                block, stop = (
                    {"toolUse": {"toolUseId": "1", "name": name, "input": json.loads(reply)}},
                    "tool_use",
                )
        thinking = {"reasoningContent": {"reasoningText": {"text": "Verdict: undecided"}}}
        tokens = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        return {
            "output": {"message": {"role": "assistant", "content": [thinking, block]}},
            "stopReason": stop,
            "usage": {**tokens, "totalTokens": sum(tokens.values())},
            "metrics": {"latencyMs": 1},
        }


class FakeChat(_Fake):
    REFUSALS = {  # noqa: RUF012
        "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "response_format": "'response_format' of type 'json_schema' is not supported with this model.",
    }

    @property
    def env(self):
        return {"REVIEWKIT_ENDPOINTS__FAKE__URL": f"{self.url}/v1"}

    def spec(self, **fields):
        return JudgeSpec(**{"kind": "openai", "model": "scripted", "endpoint": "fake", **fields})

    def prompt_of(self, body):
        return body["messages"][-1]["content"]

    def error(self, error):
        return {"error": {"message": error.message, "code": error.code}}

    def answer(self, body, reply):
        text, finish = reply, "stop"
        if isinstance(reply, Stop):
            text, finish = reply.text, {"cut_off": "length", "refused": "content_filter"}[reply.why]
        return {
            "object": "chat.completion",
            "choices": [
                {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
            ],
            "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
        }


def make_judge(ctx, fake, monkeypatch, name="Scripted", **fields):
    """Save a judge that calls this server, from `ctx` and from the test's commands, pages and servers."""
    from reviewkit.services import judges

    for variable, value in fake.env.items():
        monkeypatch.setenv(variable, value)
    if isinstance(fake, FakeChat):
        ctx.settings.endpoints["fake"] = Endpoint(url=f"{fake.url}/v1")
    return judges.save(ctx, name, fake.spec(**fields))


def run_judge(ctx, judge, dataset_id, rubric, **plan):
    """Start a run, work on it until it stops, and return it."""
    from reviewkit.services import runs

    plan = Plan(dataset_id=dataset_id, judge_version_id=judge.id, rubric_version_id=rubric.id, **plan)
    return finish(ctx, runs.start(ctx, plan))


def finish(ctx, run):
    from reviewkit.services import runs
    from reviewkit.worker.loop import wait_for

    wait_for(ctx, run.id)
    return runs.get(ctx, run.id)
