"""A loopback TCP relay that delays both directions, as a distant server would."""

import asyncio
import threading
from contextlib import contextmanager, suppress

from tests.harness import free_port


async def _carry(reader, writer, delay):
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            loop.call_later(delay, lambda data=data: writer.is_closing() or writer.write(data))
    loop.call_later(delay, writer.close)


@contextmanager
def relay(port, round_trip):
    """Yields the URL that reaches `port` with this many seconds added to each round trip."""

    async def connect(reader, writer):
        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        except OSError:
            return writer.close()
        return await asyncio.gather(
            _carry(reader, far_writer, round_trip / 2), _carry(far_reader, writer, round_trip / 2)
        )

    async def serve():
        async with await asyncio.start_server(connect, "127.0.0.1", own_port) as server:
            listening.set()
            await asyncio.to_thread(finished.wait)
            server.close()

    own_port, listening, finished = free_port(), threading.Event(), threading.Event()
    threading.Thread(target=lambda: asyncio.run(serve()), daemon=True).start()
    listening.wait()
    try:
        yield f"http://127.0.0.1:{own_port}"
    finally:
        finished.set()
