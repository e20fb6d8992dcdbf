"""What surrounds the pages: who may connect, and what the browser may fetch."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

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


def _solo_guard(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or is_local(scope):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(
                "This reviewkit has no sign-in, so it answers only its own machine.", 403
            )(scope, receive, send)

    return guarded


def _fetch_policy(app: ASGIApp) -> ASGIApp:
    async def with_policy(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        await app(scope, receive, send_with_policy)

    return with_policy


ROUTES: list[Route] = []
MIDDLEWARE = [Middleware(_solo_guard), Middleware(_fetch_policy)]
