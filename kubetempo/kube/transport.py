"""HTTP to one API server: credentials that rotate, deadlines, and 429."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Literal

import aiohttp
from yarl import URL

from kubetempo.api.objects import Object
from kubetempo.kube.access import Access, Authenticate
from kubetempo.kube.encoding import MAX_OBJECT_BYTES, decode, encode, split_lines
from kubetempo.kube.failures import ApiError, parse_status, unreachable
from kubetempo.metrics import API_REQUESTS
from kubetempo.problems import Problem

JSON = "application/json"
DEFAULT_TIMEOUT = 9.0
_BODY_TIMEOUT = 30.0
_MAX_IN_FLIGHT = 128
_ATTEMPTS = 4
_LONGEST_PAUSE = 2

Cluster = Literal["home", "remote"]


@dataclass(slots=True)
class Request:
    doing: str
    """Completes the sentence "cannot ..." when the request fails."""
    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: Object | None = None
    content_type: str = JSON
    accept: str = JSON
    max_bytes: int = MAX_OBJECT_BYTES
    of_many: bool = False
    """A list or a watch, which no single object may spoil."""
    received: int = 0
    """The size of the response, once it is read."""


def new_session(connector: aiohttp.BaseConnector) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),  # one session serves many tenants
        timeout=aiohttp.ClientTimeout(),  # the transport sets every deadline
        headers={"User-Agent": "kubetempo"},
        skip_auto_headers=["Accept-Encoding"],
        auto_decompress=False,
    )


class Transport:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        authenticate: Authenticate,
        cluster: Cluster,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self.cluster = cluster
        self._session = session
        self._authenticate = authenticate
        self._timeout = timeout
        self._access: Access | None = None
        self._renewing = asyncio.Lock()
        self._in_flight = asyncio.Semaphore(_MAX_IN_FLIGHT)

    async def access(self, rejected: Access | None = None) -> Access:
        async with self._renewing:
            current = self._access
            if current is None or current is rejected or current.expires <= time.time():
                current = self._access = await self._authenticate()
            return current

    async def call(self, request: Request) -> Object:
        with self._explained(request):
            async with asyncio.timeout(self._timeout) as deadline, self._in_flight:
                response = await self._open(request)
                deadline.reschedule(asyncio.get_running_loop().time() + _BODY_TIMEOUT)
                return decode(await _read(response, request), request.of_many)

    @asynccontextmanager
    async def stream(
        self, request: Request, lifetime: float
    ) -> AsyncIterator[AsyncIterator[Object]]:
        """A response of JSON lines. It fails if the server has not ended it within `lifetime`."""
        with self._explained(request):
            async with asyncio.timeout(self._timeout) as deadline:
                async with await self._open(request) as response:
                    deadline.reschedule(asyncio.get_running_loop().time() + lifetime)
                    lines = split_lines(response.content.iter_any())
                    yield (decode(line, request.of_many) async for line in lines)

    async def _open(self, request: Request) -> aiohttp.ClientResponse:
        access = await self.access()
        for attempt in range(1, _ATTEMPTS + 1):
            response = await self._send(request, access)
            API_REQUESTS.labels(self.cluster, request.method, response.status).inc()
            if response.status < 300:
                return response
            status = parse_status(_without_credentials(await _read(response, request), access))
            if response.status == 401 and attempt == 1:
                access = await self.access(rejected=access)
            elif response.status == 429 and attempt < _ATTEMPTS:
                asked = response.headers.get("Retry-After", "")[:4]
                await asyncio.sleep(min(int(asked) if asked.isdecimal() else 1, _LONGEST_PAUSE))
            else:
                break
        raise ApiError(request.doing, response.status, status, request.body)

    async def _send(self, request: Request, access: Access) -> aiohttp.ClientResponse:
        headers = [*access.headers, ("Accept", request.accept)]
        if request.body is not None:
            headers.append(("Content-Type", request.content_type))
        return await self._session.request(
            request.method,
            URL(access.server + request.path, encoded=True),
            params=request.query,
            data=None if request.body is None else encode(request.body),
            headers=headers,
            ssl=access.tls,
            server_hostname=access.server_name,
            proxy=access.proxy,
            allow_redirects=False,
        )

    @contextmanager
    def _explained(self, request: Request) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            API_REQUESTS.labels(self.cluster, request.method, "error").inc()
            server = self._access.server if self._access else "its address"
            raise unreachable(request.doing, server, error) from None


def _without_credentials(body: bytearray, access: Access) -> bytearray:
    """A gateway may quote the token that it refuses."""
    for name, value in access.headers:
        if name == "Authorization" and len(secret := value.partition(" ")[2]) >= 8:
            body = body.replace(secret.encode(), b"[hidden]")
    return body


async def _read(response: aiohttp.ClientResponse, request: Request) -> bytearray:
    body = bytearray()
    async with response:
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > request.max_bytes:
                raise Problem("ResponseTooLarge", f"cannot {request.doing}: it is too large")
    request.received = len(body)
    return body
