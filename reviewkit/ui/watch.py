"""Stops an open tab as soon as its person is signed out or removed.

Fragments and downloads run without the page around them, and may hold data that was read earlier. So
the check sits on the connection, where no page can forget it.
"""

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg

from reviewkit.db.database import Unavailable
from reviewkit.domain.permissions import Role
from reviewkit.services.context import SIGNED_OUT, Context
from reviewkit.ui.session import last_met

_FILES = ("/media/", "/_stcore/upload_file/")


def watch(app: ASGIApp) -> ASGIApp:
    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_checked() -> Message:
            message = await receive()
            if message.get("bytes"):
                return {**message, "bytes": await _checked(message["bytes"], last_met(browser.cookies))}
            return message

        if scope["type"] == "websocket":
            browser = HTTPConnection(scope)
            await app(scope, receive_checked, send)
        elif scope.get("path", "").startswith(_FILES) and not await _roles(
            last_met(HTTPConnection(scope).cookies)
        ):
            await PlainTextResponse(SIGNED_OUT, 403)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return watched


async def _checked(data: bytes, ctx: Context | None) -> bytes:
    """The browser's message or, if it may not send that, a request for the whole page."""
    asked = BackMsg.FromString(data)
    if asked.HasField("backend_operation_request"):  # a download, or more rows of a table
        if not (await _roles(ctx) or set()) - {Role.REVIEWER}:
            asked.rerun_script.SetInParent()
    elif asked.HasField("rerun_script") and await _roles(ctx) == frozenset():
        asked.rerun_script.ClearField("fragment_id")
        if ctx:  # its callbacks must not run, but a stranger's sign-in button must work
            asked.rerun_script.ClearField("widget_states")
    return asked.SerializeToString()


async def _roles(ctx: Context | None) -> frozenset[Role] | None:
    """None while the database is away. The card must then stay, to keep its ratings and try again."""
    try:
        return await run_in_threadpool(ctx.roles) if ctx else frozenset()
    except Unavailable:
        return None
