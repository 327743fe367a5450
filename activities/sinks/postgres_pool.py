"""The connections of all sinks to one Postgres, which by default allows a hundred."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

import asyncpg

if TYPE_CHECKING:
    Connection = asyncpg.Connection[Any]
else:
    Connection = asyncpg.Connection

_TURNS = 16
_TURN_SECONDS = 0.5
_MAX_IDLE = 32
_IDLE_SECONDS = 60


class _Idle(NamedTuple):
    login: object
    expiry: asyncio.TimerHandle


class Pool:
    """A connection serves only sinks with an equal `login`, which is all that it is made from."""

    def __init__(self) -> None:
        self._idle: dict[Connection, _Idle] = {}
        self._turns = asyncio.Semaphore(_TURNS)

    @asynccontextmanager
    async def connection(
        self, login: object, connect: Callable[[], Awaitable[Connection]], fresh: bool
    ) -> AsyncIterator[Connection]:
        """One that fails is cut off, which rolls back. asyncpg's pool would wait for the server."""
        async with self._turn():
            connection = None if fresh else self._take(login)
            try:
                connection = connection or await connect()
                yield connection
            except BaseException:
                if connection:
                    connection.terminate()
                self.close(login)  # they may be as dead
                raise
            self._keep(login, connection)

    def close(self, login: object) -> None:
        for connection in self._idle_of(login):
            self._drop(connection)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Spreads a burst over few connections. A turn runs out, so a hung export keeps none."""
        await self._turns.acquire()
        over = asyncio.Event()

        def end() -> None:
            if not over.is_set():
                over.set()
                self._turns.release()

        timer = asyncio.get_running_loop().call_later(_TURN_SECONDS, end)
        try:
            yield
        finally:
            timer.cancel()
            end()

    def _idle_of(self, login: object) -> list[Connection]:
        return [connection for connection, idle in self._idle.items() if idle.login == login]

    def _take(self, login: object) -> Connection | None:
        """The one that was used last, so that those of a burst run out."""
        for connection in reversed(self._idle_of(login)):
            self._idle.pop(connection).expiry.cancel()
            if not connection.is_closed():
                return connection
        return None

    def _keep(self, login: object, connection: Connection) -> None:
        expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._drop, connection)
        self._idle[connection] = _Idle(login, expiry)
        if len(self._idle) > _MAX_IDLE:
            self._drop(next(iter(self._idle)))

    def _drop(self, connection: Connection) -> None:
        self._idle.pop(connection).expiry.cancel()
        connection.terminate()


_pools = WeakValueDictionary[Hashable, Pool]()


def pool_of(servers: Hashable) -> Pool:
    return _pools.setdefault(servers, Pool())
