"""A loopback AWS service that routes and validates by botocore's own model of it.

boto3 checks no maximum, pattern or enum before it sends, so this does. A subclass names its `service` and
has a method for each operation, such as `get_evaluation_job(self, request)`, which returns the answer's body.
"""

import functools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

import botocore.session
from botocore import xform_name

from tests.fakes.loopback import LoopbackServer

_TYPES = {"string": str, "integer": int, "float": (int, float), "double": (int, float), "list": list}


class Refusal(Exception):
    def __init__(self, message, code="ValidationException", status=400):
        super().__init__(message)
        self.code, self.status = code, status


@functools.cache
def service_model(service):
    return botocore.session.get_session().get_service_model(service)


def validate(shape, value, also=(), path="request"):
    """`also` holds values that AWS accepts although its model's enums lack them."""
    rules, kind = shape.metadata, shape.type_name

    def require(holds, rule):
        if not holds:
            raise Refusal(f"Value at '{path}' failed to satisfy constraint: {rule}")

    require(isinstance(value, _TYPES.get(kind, object)), f"must be a {kind}")
    if kind in _TYPES:
        size = len(value) if kind in ("string", "list") else value
        require(rules.get("min", size) <= size <= rules.get("max", size), "must be within its limits")
    if kind == "string":
        require(value in rules.get("enum", [value]) or value in also, "must be one of its enum")
        require(re.fullmatch(rules.get("pattern", "(?s).*"), value), "must match its pattern")
    elif kind == "list":
        for n, member in enumerate(value):
            validate(shape.member, member, also, f"{path}[{n}]")
    elif kind == "structure" and not shape.is_document_type:
        require(set(shape.required_members) <= set(value) <= set(shape.members), "must have its own keys")
        require(not rules.get("union") or len(value) == 1, "must have exactly one key")
        for name, member in value.items():
            validate(shape.members[name], member, also, f"{path}.{name}")


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            operation, request = self.server.route(
                self.command, self.path, self.headers, json.loads(body or "{}")
            )
            status, code, reply = 200, "", self.server.call(operation, request)
        except Refusal as refusal:
            status, code = refusal.status, refusal.code
            reply = {"__type": code, "message": str(refusal)}
        payload = json.dumps(reply).encode()
        self.send_response(status)
        if code:
            self.send_header("x-amzn-ErrorType", code)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class FakeService(LoopbackServer):
    """`calls` logs each operation's name.

    A `Refusal` in `refusals[NAME]` answers that operation's next call.
    """

    service = ""
    also = ()

    def __init__(self):
        super().__init__(_Handler)
        self.model, self.calls, self.refusals = service_model(self.service), [], {}
        self.lock = threading.RLock()

    @property
    def env(self):
        name = self.model.service_id.upper().replace(" ", "_")
        return {f"AWS_ENDPOINT_URL_{name}": self.url}

    def route(self, method, target, headers, body):
        if named := headers.get("X-Amz-Target"):
            return self.model.operation_model(named.rpartition(".")[2]), body
        url = urlsplit(target)
        for name in self.model.operation_names:
            operation = self.model.operation_model(name)
            uri = re.sub(r"\{(\w+)\+?\}", r"(?P<\1>[^/]+)", operation.http["requestUri"].partition("?")[0])
            if operation.http["method"] == method and (match := re.fullmatch(uri, url.path)):
                given = {k: unquote(v) for k, v in match.groupdict().items()} | dict(parse_qsl(url.query))
                for member, shape in operation.input_shape.members.items():
                    if (text := given.get(shape.serialization.get("name", member))) is not None:
                        body[member] = int(text) if shape.type_name == "integer" else text
                return operation, body
        raise Refusal(f"No operation is at {method} {url.path}.", "UnknownOperationException", 404)

    def call(self, operation, request):
        name = xform_name(operation.name)
        with self.lock:
            self.calls.append(name)
            if self.refusals.get(name):
                raise self.refusals[name].pop(0)
            validate(operation.input_shape, request, self.also)
            return getattr(self, name)(request)


def one_a_page(entries, request, key, token):
    """The smallest pages, so that a caller who reads only the first is caught."""
    start = int(request.get(token, 0))
    return {key: entries[start : start + 1], **({token: str(start + 1)} if entries[start + 1 :] else {})}
