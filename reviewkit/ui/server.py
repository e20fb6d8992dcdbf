"""What surrounds the pages: who may connect, and what the browser may fetch."""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.settings import load_settings
from reviewkit.ui.join import join
from reviewkit.ui.pacing import pace
from reviewkit.ui.session import operator, serving_team
from reviewkit.ui.watch import watch

LOOPBACK = {"127.0.0.1", "::1", "localhost"}
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
# A second line of defence: should users' text ever reach Markdown, the browser still fetches nothing.
_POLICY = (
    "img-src 'self' data: blob:; media-src 'self' blob:; frame-src 'self'; font-src 'self' data:; "
    "connect-src 'self'; frame-ancestors 'self'"
)


def is_local(scope: Scope) -> bool:
    """Whether a request comes straight from a browser on this machine, on one of this app's own pages."""
    headers = Headers(scope=scope)
    try:
        names = {
            urlsplit("//" + headers.get("host", "")).hostname,
            urlsplit(headers.get("origin", "//localhost")).hostname,
        }
    except ValueError:
        return False
    client = scope["client"][0] if scope.get("client") else None
    return names | {client} <= LOOPBACK and not any(name in headers for name in _PROXY_HEADERS)


def _refusal(scope: Scope) -> str | None:
    try:
        if not serving_team():
            return "This reviewkit has no sign-in, so it answers only its own machine."
    except ReviewkitError:
        return "reviewkit cannot reach its database."
    base_url = operator().settings.base_url
    if base_url and Headers(scope=scope).get("origin") == base_url:
        # A proxy may have put its own Host here, and Streamlit compares the two as well.
        MutableHeaders(scope=scope)["host"] = urlsplit(base_url).netloc
    return (
        None
        if _same_origin(scope)
        else "That came from another site. Behind a proxy, set REVIEWKIT_BASE_URL."
    )


def _same_origin(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    return "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")


def _gate(app: ASGIApp) -> ASGIApp:
    async def gated(scope: Scope, receive: Receive, send: Send) -> None:
        at_home = scope["type"] == "lifespan" or (is_local(scope) and _same_origin(scope))
        refusal = None if at_home else await run_in_threadpool(_refusal, scope)
        if refusal is None:
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    return gated


def _response_policy(app: ASGIApp) -> ASGIApp:
    base_url = load_settings().base_url or ""

    async def with_policy(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
                forwarded = Headers(scope=scope).get("x-forwarded-proto")
                if "https" in (scope.get("scheme"), forwarded, urlsplit(base_url).scheme):
                    message["headers"] = [(name, _secure(name, value)) for name, value in message["headers"]]
            await send(message)

        await app(scope, receive, send_with_policy)

    return with_policy


def _secure(name: bytes, value: bytes) -> bytes:
    """Done here so that it covers Streamlit's OIDC cookies, which it never marks itself."""
    return value + b"; Secure" if name == b"set-cookie" and b"; secure" not in value.lower() else value


ROUTES = [Route("/join/{token}", join, methods=["GET", "POST"])]
MIDDLEWARE = [Middleware(_gate), Middleware(_response_policy), Middleware(pace), Middleware(watch)]
