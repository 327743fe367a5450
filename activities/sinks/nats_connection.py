"""One connection to one NATS server.

It never reconnects, so the servers that a cluster gossips about are never dialled.
"""

import asyncio
import logging
import re
import ssl
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any, TypeVar, cast

import orjson
from nats import errors
from nats.aio.client import Client
from nats.aio.transport import TcpTransport
from nats.protocol.parser import AWAITING_CONTROL_LINE, Parser

from activities.sinks import servers
from activities.sinks.base import terminal, transient
from activities.sinks.servers import Server, unreachable
from kubetempo.api.objects import Object
from kubetempo.problems import Problem

T = TypeVar("T")

_MAX_LINE_BYTES = 2**16
_PADDED_INFO = re.compile(rb"INFO\s{8}")  # the library's pattern takes quadratic time over this

logging.getLogger("nats.aio.client").disabled = True  # it logs what a server sent, unfiltered


class _BoundedParser(Parser):
    """A tenant chooses the server, so it may not choose how much memory or time we spend."""

    async def parse(self, data: bytes = b"") -> None:
        limit = _MAX_LINE_BYTES if self.state == AWAITING_CONTROL_LINE else servers.MAX_ANSWER_BYTES
        if len(self.buf) > limit or _PADDED_INFO.search(self.buf[-16:] + data):
            raise errors.ProtocolError
        await super().parse(data)


class _Client(Client):
    def __init__(self) -> None:
        super().__init__()
        self._ps = _BoundedParser(self)

    async def _process_info(self, info: dict[str, Any], initial_connection: bool = False) -> None:
        """Ignore gossip about other servers. The library compares each with all that it knows."""


class Connection:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._client = _Client()
        self._failure: Exception | None = None
        self._deadline: asyncio.Timeout | None = None

    @property
    def max_payload(self) -> int:
        return self._client.max_payload

    async def open(
        self, address: str, tls: ssl.SSLContext | None, login: Mapping[str, Any]
    ) -> None:
        connecting = self._client.connect(
            f"nats://{Server(address, self.server.port)}",
            name="kubetempo",
            tls=tls,
            tls_hostname=self.server.host,
            allow_reconnect=False,
            pending_size=0,  # above this size it waits in a way that swallows a cancellation
            connect_timeout=int(servers.ANSWER_SECONDS) + 1,
            error_cb=self._interrupt,
            closed_cb=self._closed,
            **login,
        )
        await self._await(connecting, servers.CONNECT_SECONDS, "")

    async def ask(self, subject: str, body: bytes, headers: dict[str, str] | None = None) -> Object:
        """A request to JetStream, and its answer."""

        async def request() -> Object:
            answer = await self._client.request(subject, body, 3600, headers=headers)
            return dict(orjson.loads(answer.data))

        return await self._await(request(), servers.ANSWER_SECONDS, subject)

    async def close(self) -> None:
        # Closing alone would wait for a hung server to take what is unsent.
        transport = cast(TcpTransport | None, self._client._transport)
        if transport and transport._bare_io_writer:
            transport._bare_io_writer.transport.abort()
        self._client._pending_data_size = 0
        with suppress(OSError):
            await self._client.close()

    async def _await(self, step: Awaitable[T], seconds: float, subject: str) -> T:
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                return await step
        except Exception as error:  # a server that is not NATS can trip the parser anywhere
            raise self._explain(self._failure or error, subject) from None
        finally:
            self._deadline = None

    async def _interrupt(self, error: Exception) -> None:
        """The library tells of refusals only here, and lets the request wait for its timeout."""
        self._failure = self._failure or error
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def _closed(self) -> None:
        await self._interrupt(self._client.last_error or errors.ConnectionClosedError())

    def _explain(self, error: Exception, subject: str) -> Problem:
        server, text = f"the NATS server {self.server}", str(error).lower()
        if isinstance(error, errors.NoRespondersError):
            return transient(f"{server} has no JetStream that answers on {subject}")
        if isinstance(error, errors.SecureConnWantedError):
            return terminal(f"{server} offers no TLS, which tls:// and spec.tls demand")
        if "authorization violation" in text:
            return terminal(f"{server} refused the credentials, or wants some")
        if "permissions violation for subscription" in text:
            return terminal(f"{server} denies this user to subscribe to _INBOX.>")
        if "permissions violation" in text:
            return terminal(f"{server} denies this user to publish to {subject}")
        return unreachable(server, error)
