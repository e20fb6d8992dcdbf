"""Lets only a few fragments run at once, so that a crowded server slows down instead of seizing up.

Streamlit starts a thread for every request but sends one reply per turn of its event loop. Once the threads
starve that loop, no save is acknowledged, every card sends its ratings again, and the server never recovers.
"""

import asyncio
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

AT_ONCE = 6
LONGEST_TURN_SECONDS = 1.0
_SHORT = 200  # bytes, within which "the script has finished" fits


class _Tab:
    def __init__(self, turns: asyncio.Semaphore, receive: Receive, send: Send) -> None:
        self._turns, self._receive, self._send = turns, receive, send
        self._turn: asyncio.TimerHandle | None = None
        self._ahead: asyncio.Future[Message] | None = None

    async def receive(self) -> Message:
        message, self._ahead = await (self._ahead or self._receive()), None
        if not self._turn and _rerun(message).fragment_id:
            if self._turns.locked():
                message = await self._wait(message)
            else:
                await self._turns.acquire()
            self._turn = asyncio.get_running_loop().call_later(LONGEST_TURN_SECONDS, self._end_turn)
        return message

    async def _wait(self, message: Message) -> Message:
        """Queue for a turn. A request carries every widget's value, so a newer one takes its place."""
        turn = asyncio.ensure_future(self._turns.acquire())
        while not (turn.done() or self._ahead):
            ahead = asyncio.ensure_future(self._receive())
            either: list[asyncio.Future[Any]] = [turn, ahead]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if ahead.done() and _replaces(_rerun(ahead.result()), _rerun(message)):
                message = ahead.result()
            else:
                self._ahead = ahead
        await turn
        return message

    async def send(self, message: Message) -> None:
        data = message.get("bytes") or b""
        if self._turn and len(data) < _SHORT and ForwardMsg.FromString(data).HasField("script_finished"):
            self._end_turn()
        await self._send(message)

    def _end_turn(self) -> None:
        if self._turn:
            self._turn.cancel()
            self._turns.release()
        self._turn = None


def _rerun(message: Message) -> ClientState:
    return BackMsg.FromString(message.get("bytes") or b"").rerun_script


def _replaces(new: ClientState, old: ClientState) -> bool:
    """A click is sent only once, so a request that holds one must run."""
    kinds = [widget.WhichOneof("value") or "" for widget in old.widget_states.widgets]
    return new.fragment_id == old.fragment_id and not any("trigger" in kind for kind in kinds)


def pace(app: ASGIApp) -> ASGIApp:
    turns = asyncio.Semaphore(AT_ONCE)

    async def paced(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            tab = _Tab(turns, receive, send)
            receive, send = tab.receive, tab.send
        await app(scope, receive, send)

    return paced
