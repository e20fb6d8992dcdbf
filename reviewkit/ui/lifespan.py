"""What runs for as long as the server does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    yield
